// Joins the panels: what is chosen, pointed at or searched for in one shows in all.

import * as actions from './actions.js';
import {stayConnected} from './connection.js';
import * as details from './details.js';
import {ask, byId, itemAt} from './dom.js';
import * as forecast from './forecast.js';
import * as graph from './graph.js';
import * as header from './header.js';
import * as log from './log.js';
import * as timeline from './timeline.js';
import * as tree from './tree.js';

/** @type {Record<string, string | undefined>} */
const VERB_OF_KEY = {s: 'start', x: 'stop', r: 'restart'};
/** The pointer must rest this long, so that no forecast is asked for what it only crosses. */
const LINGER_MS = 120;

const search = /** @type {HTMLInputElement} */ (byId('search'));
const views = [graph.items, tree.items];

/** @type {import('./stack.js').Stack | undefined} */
let stack;
let connected = false;
/** @type {string | undefined} */
let chosen;
/** By the pointer or the keyboard's focus, whichever moved last.
 * @type {string | undefined} */
let pointedAt;
let lingering = 0;

/** @param {string} name */
function matches(name) {
    return name.toLowerCase().includes(search.value.trim().toLowerCase());
}

function showForecast() {
    const name = pointedAt ?? '';
    forecast.show(connected && stack?.rows.has(name) ? name : undefined, stack?.revision ?? '', lights => {
        graph.light(lights);
        tree.items.light(lights);
    });
}

/** @param {string | undefined} name */
function pointAt(name) {
    clearTimeout(lingering);
    lingering = setTimeout(() => {
        if (name !== pointedAt) {
            pointedAt = name;
            showForecast();
        }
    }, LINGER_MS);
}

function paint() {
    if (!stack)
        return;
    header.draw(stack.status);
    graph.items.paint(stack);
    tree.paint(stack);
    views.forEach(items => items.choose(chosen));
    details.draw(stack, chosen);
    timeline.draw();
    showForecast();
}

function followLog() {
    const name = chosen ?? 'root';
    if (connected)
        log.follow(name, !stack?.rows.has(name));
}

/** @param {string | undefined} name */
function choose(name) {
    if (name === chosen || (name && !stack?.nodes.has(name)))
        return;
    chosen = name;
    actions.dismiss();
    paint();
    followLog();
    if (name)
        views.forEach(items => items.reveal(name));
}

function filter() {
    if (stack)
        tree.draw(stack, matches);
    graph.filter(matches);
    paint();
}

/** @param {import('./stack.js').Stack} latest @param {AbortSignal} signal */
async function changed(latest, signal) {
    const reshaped = latest.shape !== stack?.shape;
    const logIsStale = reshaped || !connected;
    stack = latest;
    connected = true;
    byId('panels').hidden = false;
    if (chosen && !latest.nodes.has(chosen))
        chosen = undefined;
    if (reshaped) {
        tree.makeRoom(latest);
        graph.draw(latest);
        filter();
    } else {
        paint();
    }
    if (logIsStale)
        followLog();
    await details.measure(latest.rows.get(chosen ?? ''), signal);
    details.draw(latest, chosen);
}

function disconnected() {
    connected = false;
    log.stop();
    paint();
}

/** @param {KeyboardEvent} event */
function onShortcut(event) {
    const verb = VERB_OF_KEY[event.key];
    if (event.key === 'Escape') {
        search.value = '';
        filter();
        choose(undefined);
    } else if (event.target === search) {
        const names = event.key === 'Enter' ? [...tree.items.byName.keys()].filter(matches) : [];
        const name = names.find(each => each === search.value.trim()) ??
                     names.find(each => stack?.rows.has(each)) ?? names[0];
        if (name) {
            choose(name);
            tree.items.byName.get(name)?.focus();
        }
    } else if (event.key === '/') {
        event.preventDefault();
        search.focus();
    } else if (event.key === '?') {
        ask('keys');
    } else if (verb && !event.repeat) {
        choose(itemAt(event.target)?.dataset.name ?? chosen);
        if (chosen)
            actions.perform(verb, chosen);
    }
}

const panels = byId('panels');
panels.addEventListener('pointerover', event => pointAt(itemAt(event.target)?.dataset.name));
panels.addEventListener('pointerleave', () => pointAt(undefined));
panels.addEventListener('focusin', event => pointAt(itemAt(event.target)?.dataset.name));
panels.addEventListener('focusout', () => pointAt(undefined));
panels.addEventListener('click', event => choose(itemAt(event.target)?.dataset.name ?? chosen));
byId('actions').addEventListener('click', ({target}) => {
    if (chosen && target instanceof HTMLButtonElement)
        actions.perform(target.value, chosen);
});
byId('deselect').addEventListener('click', () => choose(undefined));
byId('show-keys').addEventListener('click', () => ask('keys'));
search.addEventListener('input', filter);
document.addEventListener('keydown', event => {
    if (!event.ctrlKey && !event.metaKey && !event.altKey && !document.querySelector('dialog[open]'))
        onShortcut(event);
});
stayConnected({changed, disconnected});
