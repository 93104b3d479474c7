// Joins the panels: what is chosen, pointed at or searched for in one shows in all.

import * as actions from './actions.js';
import * as boot from './boot.js';
import {stayConnected} from './connection.js';
import * as deploy from './deploy.js';
import * as details from './details.js';
import {ask, byId, itemAt} from './dom.js';
import * as forecast from './forecast.js';
import * as graph from './graph.js';
import * as header from './header.js';
import * as log from './log.js';
import * as timeline from './timeline.js';
import * as tree from './tree.js';

/** @type {Record<string, string | undefined>} */
const VERB_OF_KEY = {s: 'start', x: 'stop', r: 'restart', t: 'trigger'};
/** The pointer must rest this long, so that no forecast is asked for what it only crosses. */
const LINGER_MS = 120;

const search = /** @type {HTMLInputElement} */ (byId('search'));
const views = [graph.items, tree.items];

/** @type {import('./stack.js').Stack | undefined} */
let stack;
let connected = false;
/** Whether coppice web answers, as it can without a supervisor. */
let hasServer = false;
let chosen = new URLSearchParams(location.search).get('service') || undefined;
/** By the pointer or the keyboard's focus, whichever moved last.
 * @type {string | undefined} */
let pointedAt;
let lingering = 0;
/** @type {import('./items.js').Lights} */
let forecastLights = new Map();
/** The time at which the log is shown; empty while it is followed. */
let logTime = '';

/** @param {string} name */
function matches(name) {
    return name.toLowerCase().includes(search.value.trim().toLowerCase());
}

function light() {
    const lights = forecastLights.size > 0 ? forecastLights : boot.lights();
    graph.light(lights);
    tree.items.light(lights);
}

function showForecast() {
    const name = pointedAt ?? '';
    forecast.show(connected && stack?.rows.has(name) ? name : undefined, stack?.revision ?? '', lights => {
        forecastLights = lights;
        light();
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
    byId('panels').hidden = !stack && !hasServer;
    byId('panels').classList.toggle('no-stack', !stack);
    details.draw(stack, chosen);
    const name = chosen ?? 'root';
    log.show(name, stack ? !stack.rows.has(name) : !chosen, logTime);
    if (hasServer)
        log.follow();
    else
        log.stop();
    if (!stack)
        return;
    header.draw(stack, connected);
    deploy.draw(stack, timeline.lastRollback());
    boot.show(stack.status, light);
    graph.items.paint(stack);
    tree.paint(stack);
    views.forEach(items => items.choose(chosen));
    showForecast();
}

/** @param {string | undefined} name @param {string} time of its log */
function choose(name, time = '') {
    if (name && stack && !stack.nodes.has(name))
        return;
    [chosen, logTime] = [name, time];
    history.replaceState(null, '', name ? `?service=${encodeURIComponent(name)}` : location.pathname);
    paint();
    if (name) {
        tree.unfold(stack?.ancestorsOf(name) ?? []);
        views.forEach(items => items.reveal(name));
    }
}

/** @param {string} verb */
function act(verb) {
    const applies = verb !== 'trigger' || !byId('trigger').hidden;
    if (chosen && applies && connected && !document.body.classList.contains('read-only'))
        actions.perform(verb, chosen);
}

function redraw() {
    if (stack) {
        tree.makeRoom(stack);
        graph.draw(stack);
    }
    filter();
}

function filter() {
    if (stack)
        tree.draw(stack, matches);
    graph.filter(matches);
    paint();
    light();
}

/** @param {import('./stack.js').Stack} latest @param {AbortSignal} signal */
async function changed(latest, signal) {
    const previous = stack;
    const reshaped = latest.shape !== previous?.shape;
    // A stream has the logs of the services that there were when it was opened.
    if (reshaped || !connected)
        log.stop();
    stack = latest;
    timeline.setStack(latest);
    connected = hasServer = true;
    if (chosen && !latest.nodes.has(chosen))
        choose(undefined);
    paint();
    if (reshaped)
        redraw();
    if (!previous)
        choose(chosen, logTime);
    await details.measure(latest.rows.get(chosen ?? ''), signal);
    details.draw(latest, chosen);
}

/** @param {boolean} serverAnswers */
function disconnected(serverAnswers) {
    connected = false;
    hasServer = serverAnswers;
    paint();
}

/** @param {KeyboardEvent} event */
function onShortcut(event) {
    const verb = VERB_OF_KEY[event.key];
    if (event.target === byId('log-search'))
        return;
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
        search.select();
    } else if (event.key === '?') {
        ask('keys');
    } else if (verb && !event.repeat) {
        choose(itemAt(event.target)?.dataset.name ?? chosen);
        act(verb);
    }
}

const panels = byId('panels');
panels.addEventListener('pointerover', event => pointAt(itemAt(event.target)?.dataset.name));
panels.addEventListener('pointerleave', () => pointAt(undefined));
panels.addEventListener('focusin', event => pointAt(itemAt(event.target)?.dataset.name));
panels.addEventListener('focusout', () => pointAt(undefined));
panels.addEventListener('click', event => {
    const name = itemAt(event.target)?.dataset.name;
    if (name) {
        choose(name);
        pointAt(name); // a finger has left by now
    }
});
byId('actions').addEventListener('click', ({target}) => {
    if (target instanceof HTMLButtonElement)
        act(target.value);
});
byId('trigger').addEventListener('click', () => act('trigger'));
byId('deploy').addEventListener('click', event => {
    const name = itemAt(event.target)?.dataset.name;
    if (name)
        choose(name);
});
byId('events').addEventListener('click', ({target}) => {
    if (target instanceof HTMLElement && target.dataset.logOf) {
        choose(target.dataset.logOf, target.dataset.time);
        byId('log').focus();
    }
});
byId('log-resume').addEventListener('click', () => logTime && choose(chosen));
byId('show-boot').addEventListener('click', () => {
    boot.toggle();
    paint();
});
graph.touch.addEventListener('change', redraw);
byId('deselect').addEventListener('click', () => choose(undefined));
byId('show-keys').addEventListener('click', () => ask('keys'));
search.addEventListener('input', filter);
document.addEventListener('keydown', event => {
    if (!event.ctrlKey && !event.metaKey && !event.altKey && !document.querySelector('dialog[open]'))
        onShortcut(event);
});
stayConnected({changed, disconnected});
