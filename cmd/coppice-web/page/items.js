// The graph and the tree both show services as items, which are painted, lit and reached by keyboard alike.

import {icon, itemAt} from './dom.js';

/** @typedef {'origin' | 'dependent' | 'collateral' | 'stops' | 'starts' | 'affected' | 'critical'} Light */
/** @typedef {Map<string, Light>} Lights */

/** @param {HTMLElement} item @param {string} name @param {string | undefined} value */
function mark(item, name, value) {
    if (value === undefined)
        item.removeAttribute(name);
    else if (item.getAttribute(name) !== value)
        item.setAttribute(name, value);
}

export class Items {
    /** @type {Map<string, HTMLElement>} */
    byName = new Map();
    /** The name of the one item that Tab reaches. */
    #tabStop = '';

    /** @param {HTMLElement} container @param {string} chosenAttribute how ARIA says that one is chosen */
    constructor(container, chosenAttribute) {
        this.container = container;
        this.chosenAttribute = chosenAttribute;
        container.addEventListener('focusin', event => this.moveTabStop(itemAt(event.target)?.dataset.name));
    }

    /** Runs a function that replaces the items, and keeps the focus where it was.
     * @param {() => void} draw */
    redraw(draw) {
        const hadFocus = this.container.contains(document.activeElement);
        draw();
        this.byName.clear();
        for (const item of this.container.querySelectorAll('[data-name]')) {
            if (item instanceof HTMLElement)
                this.byName.set(item.dataset.name ?? '', item);
        }
        this.moveTabStop(this.byName.has(this.#tabStop) ? this.#tabStop : [...this.byName.keys()][0]);
        if (hadFocus)
            this.byName.get(this.#tabStop)?.focus({preventScroll: true});
    }

    /** @param {string | undefined} name */
    moveTabStop(name) {
        if (name !== undefined && this.byName.has(name)) {
            this.byName.get(this.#tabStop)?.setAttribute('tabindex', '-1');
            this.byName.get(name)?.setAttribute('tabindex', '0');
            this.#tabStop = name;
        }
    }

    /** @param {import('./stack.js').Stack} stack */
    paint(stack) {
        for (const [name, item] of this.byName) {
            const state = stack.stateOf(name);
            if (item.dataset.state !== state) {
                item.querySelector('.state')?.replaceChildren(icon(state));
                const strategy = stack.nodes.get(name)?.strategy;
                mark(item, 'aria-label', [name, strategy, state].filter(Boolean).join(', '));
                mark(item, 'data-state', state);
            }
        }
    }

    /** @param {Lights} lights */
    light(lights) {
        this.container.classList.toggle('lit', lights.size > 0);
        for (const [name, item] of this.byName)
            mark(item, 'data-light', lights.get(name));
    }

    /** @param {string | undefined} chosen */
    choose(chosen) {
        for (const [name, item] of this.byName)
            mark(item, this.chosenAttribute, String(name === chosen));
    }

    /** Scrolls the container alone: scrollIntoView would move the page too.
     * @param {string} name */
    reveal(name) {
        const item = this.byName.get(name)?.getBoundingClientRect();
        if (!item)
            return;
        const {left, top} = this.container.getBoundingClientRect();
        const [right, bottom] = [left + this.container.clientWidth, top + this.container.clientHeight];
        this.container.scrollBy(Math.min(item.left - left, Math.max(0, item.right - right)),
                                Math.min(item.top - top, Math.max(0, item.bottom - bottom)));
    }
}
