// The supervision tree, as an outline that folds.

import {byId, html, icon, itemAt, update} from './dom.js';
import {counted} from './format.js';
import {Items} from './items.js';
import {MOST_DRAWN, TROUBLE} from './stack.js';

const SHALLOW_LEVELS = 6;

const container = byId('tree');
export const items = new Items(container, 'aria-selected');

/** @type {Set<string>} */
const folded = new Set();
let isSearched = false;

/** @param {TreeNode} node @param {number} level @param {HTMLElement[]} children */
function drawNode({name, strategy}, level, children) {
    const row = html('div', {
        'class': 'item', 'role': 'treeitem', 'aria-level': level, 'data-name': name, 'tabindex': -1,
    });
    const label = html('span', {class: 'name clipped', title: `${name} ${strategy ?? ''}`.trim()}, name);
    if (!strategy) {
        row.append(html('span', {class: 'state'}), label, html('span', {class: 'remark'}));
        return html('div', {class: 'node'}, row);
    }
    row.setAttribute('aria-expanded', String(isSearched || !folded.has(name)));
    row.append(icon('fold'), label, html('span', {class: 'remark'}),
               html('span', {class: 'strategy'}, strategy));
    return html('div', {class: `node ${strategy}`}, row, html('div', {class: 'children'}, ...children));
}

/** @param {TreeNode} node @returns {number} */
function levelsOf({children = []}) {
    return 1 + children.reduce((most, child) => Math.max(most, levelsOf(child)), 0);
}

/** A deep tree takes some of the graph's width, so this comes before the graph is fitted.
 * @param {import('./stack.js').Stack} stack */
export function makeRoom(stack) {
    document.body.classList.toggle('deep-tree', levelsOf(stack.status.tree) > SHALLOW_LEVELS);
}

/** Draws what matches, with all that is above and below it. No fold hides the result of a search.
 * @param {import('./stack.js').Stack} stack @param {(name: string) => boolean} matches */
export function draw(stack, matches) {
    isSearched = !matches('');
    let found = 0;
    /** @param {TreeNode} node @param {number} level @param {boolean} inMatch @returns {HTMLElement[]} */
    const visit = (node, level, inMatch) => {
        const wanted = inMatch || matches(node.name);
        const children = node.children?.flatMap(child => visit(child, level + 1, wanted)) ?? [];
        const isDrawnLeaf = wanted && !node.children?.length && ++found <= MOST_DRAWN;
        return isDrawnLeaf || children.length > 0 ? [drawNode(node, level, children)] : [];
    };
    items.redraw(() => container.replaceChildren(...visit(stack.status.tree, 1, false)));

    const note = byId('tree-note');
    note.hidden = found > 0 && found <= MOST_DRAWN;
    note.textContent = found === 0 ? 'Nothing has such a name.'
                                   : `${counted(found - MOST_DRAWN, 'more service')}: find one by name.`;
}

/** @param {import('./stack.js').Stack} stack @param {string} name */
function remarkOn(stack, name) {
    const [state, row] = [stack.stateOf(name), stack.rows.get(name)];
    if (state === 'degraded') {
        const counts = stack.countStates(name);
        return TROUBLE.filter(each => counts.has(each)).map(each =>
            html('span', {class: 'trouble'}, icon(each), `${counts.get(each)} ${each}`));
    }
    const restarts = row?.restarts ?? 0;
    return [
        state === 'running' ? '' : state,
        row?.stale ? 'stale' : '',
        restarts ? html('span', {title: counted(restarts, 'restart')}, icon('restart'), `${restarts}`) : '',
    ].filter(Boolean);
}

/** @param {import('./stack.js').Stack} stack */
export function paint(stack) {
    items.paint(stack);
    for (const [name, item] of items.byName)
        update(/** @type {Element} */ (item.querySelector('.remark')), ...remarkOn(stack, name));
}

/** @param {string[]} names */
export function unfold(names) {
    for (const name of names) {
        folded.delete(name);
        items.byName.get(name)?.setAttribute('aria-expanded', 'true');
    }
}

/** @param {HTMLElement} item @param {boolean} open */
function setOpen(item, open) {
    item.setAttribute('aria-expanded', String(open));
    folded[open ? 'delete' : 'add'](item.dataset.name ?? '');
}

/** Returns whether the key means anything here.
 * @param {HTMLElement} item @param {string} key */
function press(item, key) {
    const shown = [...items.byName.values()].filter(each => each.offsetParent);
    const at = shown.indexOf(item);
    const open = item.getAttribute('aria-expanded');
    const parent = itemAt(item.parentElement?.parentElement?.previousElementSibling ?? null);
    /** @type {Record<string, (() => void) | undefined>} */
    const moves = {
        'ArrowDown': () => shown[at + 1]?.focus(),
        'ArrowUp': () => shown[at - 1]?.focus(),
        'ArrowRight': () => open === 'true' ? shown[at + 1]?.focus() : open && setOpen(item, true),
        'ArrowLeft': () => open === 'true' ? setOpen(item, false) : parent?.focus(),
        'Home': () => shown[0].focus(),
        'End': () => shown.at(-1)?.focus(),
        'Enter': () => item.click(),
        ' ': () => item.click(),
    };
    moves[key]?.();
    return key in moves;
}

container.addEventListener('keydown', event => {
    const item = itemAt(event.target);
    if (item && !event.altKey && press(item, event.key))
        event.preventDefault();
});
container.addEventListener('click', event => {
    const item = itemAt(event.target);
    if (item && event.target instanceof Element && event.target.closest('.fold')) {
        setOpen(item, item.getAttribute('aria-expanded') === 'false');
        event.stopPropagation();
    }
});
