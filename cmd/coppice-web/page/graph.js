// The dependency graph: boxes of buttons, over an SVG of links.

import {bundle} from './bundle.js';
import {byId, html, itemAt, svg} from './dom.js';
import {counted} from './format.js';
import {Items} from './items.js';
import {layOut} from './layout.js';
import {MOST_DRAWN} from './stack.js';

const ROWS_IN_BOX = 24;
const MOST_COLUMNS_IN_BOX = 8;
const MARGIN = 16;
/** Until the user asks for the whole, a drawing that is too small to read or to touch scrolls instead. */
const LEAST_SCALE = {toRead: 0.6, toTouch: 1};
const MOST_FITTED_SCALE = 1.25;
const ZOOM_STEP = 1.25;
/** @type {Record<string, number[] | undefined>} */
const DIRECTIONS = {ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1]};

const viewport = byId('graph');
const drawing = byId('drawing');
/** The query under which the style sheets make items larger. */
export const touch = matchMedia('(pointer: coarse), (max-width: 600px)');
export const items = new Items(viewport, 'aria-pressed');

/** @type {{path: SVGElement, needers: string[], needed: string[]}[]} */
let drawnLinks = [];
let extent = {width: 0, height: 0};
let scale = 1;
/** @type {'usable' | 'whole' | 'zoomed'} */
let fit = 'usable';

/** @param {string[]} names */
function drawBox(names) {
    const members = html('div', {}, ...names.map(name => html(
        'button', {'type': 'button', 'class': 'item', 'data-name': name, 'tabindex': -1},
        html('span', {class: 'state'}), name)));
    const columns = Math.min(Math.ceil(names.length / ROWS_IN_BOX), MOST_COLUMNS_IN_BOX);
    members.style.gridTemplateRows = `repeat(${Math.ceil(names.length / columns)}, auto)`;
    return html('div', {class: names.length > 1 ? 'box several' : 'box'}, members);
}

/** @param {string} kind */
function drawLegendEntry(kind) {
    const sample = svg('svg', {width: 22, height: 8}, svg('path', {class: `link ${kind}`, d: 'M0 4H22'}));
    return html('li', {}, sample, kind === 'depends_on_without_restart' ? 'restart: false' : kind);
}

/** Returns whether it was small enough.
 * @param {import('./stack.js').Stack} stack */
function drawBundles(stack) {
    const names = stack.status.tree.children?.flatMap(child => stack.leavesOf(child.name)) ?? [];
    if (names.length > MOST_DRAWN)
        return false;
    const {boxes, links} = bundle(names, stack.edgesOfLeaves());
    const elements = boxes.map(drawBox);
    drawing.replaceChildren(...elements);
    const layout = layOut(elements.map(box => ({width: box.offsetWidth, height: box.offsetHeight})), links);
    if (!layout)
        return false;

    layout.corners.forEach(({x, y}, index) => elements[index].style.translate = `${x}px ${y}px`);
    extent = {width: layout.width, height: layout.height};
    const canvas = svg('svg', {...extent, 'aria-hidden': 'true'});
    drawnLinks = links.map(({from, to, kind}, index) => ({
        path: canvas.appendChild(svg('path', {class: `link ${kind}`, d: layout.paths[index]})),
        needers: boxes[from],
        needed: boxes[to],
    }));
    drawing.prepend(canvas);
    return true;
}

/** @param {import('./stack.js').Stack} stack */
export function draw(stack) {
    items.redraw(() => {
        drawnLinks = [];
        if (!drawBundles(stack)) {
            const apology = html('p', {class: 'box-less'}, 'Too large to draw. Find services in the tree.');
            drawing.replaceChildren(apology);
            extent = {width: apology.offsetWidth, height: apology.offsetHeight};
        }
    });
    const note = byId('graph-note');
    note.textContent = note.title = [
        `${counted(stack.rows.size, 'service')}, ${counted(stack.edges.length, 'edge')}.`,
        stack.edges.length > 0 ? 'Each needs what leads to it from the left.' : '',
        drawing.querySelector('.several') ? 'Services in one box are linked alike.' : '',
    ].join(' ');
    const kinds = new Set(stack.edges.map(edge => edge.kind));
    const needsLegend = [...kinds].some(kind => kind !== 'depends_on');
    byId('edge-kinds').replaceChildren(...needsLegend ? [...kinds].map(drawLegendEntry) : []);
    rescale();
}

/** @param {import('./items.js').Lights} lights */
export function light(lights) {
    items.light(lights);
    const isLit = (/** @type {string} */ name) => lights.has(name) && lights.get(name) !== 'affected';
    /** Those that run on, or waited at boot, do so by any edge that orders. */
    const waits = (/** @type {string} */ name) => ['affected', 'critical'].includes(lights.get(name) ?? '');
    for (const {path, needers, needed} of drawnLinks) {
        const onlyOrders = path.matches('.after, .depends_on_without_restart');
        if (path.classList.toggle('lit', needers.some(onlyOrders ? waits : isLit) && needed.some(isLit)))
            path.parentNode?.append(path);
    }
}

/** @param {(name: string) => boolean} matches */
export function filter(matches) {
    for (const [name, item] of items.byName)
        item.classList.toggle('unmatched', !matches(name));
}

function rescale() {
    if (fit !== 'zoomed') {
        const across = (viewport.offsetWidth - 2 * MARGIN) / extent.width;
        const down = (parseFloat(getComputedStyle(viewport).maxHeight) - 2 * MARGIN - 1) / extent.height;
        const least = fit === 'whole' ? 0 : LEAST_SCALE[touch.matches ? 'toTouch' : 'toRead'];
        scale = Math.max(least, Math.min(across, down, MOST_FITTED_SCALE));
    }
    drawing.style.scale = String(scale);
    Object.assign(byId('graph-frame').style, {
        width: `${Math.floor(extent.width * scale)}px`,
        height: `${Math.floor(extent.height * scale)}px`,
        padding: `${MARGIN}px`,
    });
}

/** @param {number} factor */
function zoom(factor) {
    fit = 'zoomed';
    scale = Math.max(Math.min(scale, 0.1), Math.min(scale * factor, 3));
    rescale();
}

/** The nearest item that lies wholly in a direction; one that is straight ahead counts as nearer.
 * @param {HTMLElement} item @param {number[]} direction */
function neighbour(item, [dx, dy]) {
    const here = item.getBoundingClientRect();
    let nearest = {item, distance: Infinity};
    for (const other of items.byName.values()) {
        const there = other.getBoundingClientRect();
        const [x, y] = [there.left - here.left, there.top + there.height / 2 - here.top - here.height / 2];
        const [ahead, aside] = [x * dx + y * dy, Math.abs(x * dy + y * dx)];
        const distance = ahead + aside * (dx ? 0.25 : 8);
        if (ahead > here.height / 2 && distance < nearest.distance)
            nearest = {item: other, distance};
    }
    return nearest.item;
}

viewport.addEventListener('keydown', event => {
    const [item, direction] = [itemAt(event.target), DIRECTIONS[event.key]];
    if (item && direction && !event.altKey) {
        event.preventDefault();
        neighbour(item, direction).focus();
    }
});
viewport.addEventListener('pointermove', event => {
    if (event.pointerType === 'mouse' && event.buttons === 1)
        viewport.scrollBy(-event.movementX, -event.movementY);
});
byId('zoom-in').addEventListener('click', () => zoom(ZOOM_STEP));
byId('zoom-out').addEventListener('click', () => zoom(1 / ZOOM_STEP));
byId('zoom-fit').addEventListener('click', () => {
    fit = 'whole';
    rescale();
});
addEventListener('resize', rescale);
