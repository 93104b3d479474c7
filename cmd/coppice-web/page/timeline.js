// The supervisor's incidents, among the stack's other events: marks on an axis of time, and a list.

import {byId, html, icon, update} from './dom.js';
import {clock, counted} from './format.js';
import * as incident from './incident.js';

/** @typedef {import('./stack.js').Stack} Stack */
/** @typedef {StackEvent & {at: number}} Happening */
/** @typedef {{key: string, at: number, draw: () => HTMLElement}} Entry */

export const MOST_KEPT = 5000;
const MOST_LISTED = {events: 300, incidents: 1000};
const MARKS_IN_LANE = 100;
const SHORTEST_SPAN_MS = 30000;
const ROUTINE = new Set(['started', 'adopted', 'ready', 'stopping', 'stopped', 'exited', 'monitoring']);
/** What an incident tells of itself. */
const OF_INCIDENT = new Set([
    'exited', 'start_failed', 'unhealthy', 'run_failed', 'restarting', 'collateral', 'backoff', 'gave_up',
    'recovered',
]);
/** @type {Record<string, string | undefined>} */
const SYMBOLS = {
    gave_up: 'escalation', backoff: 'escalation', restarting: 'restart', start_failed: 'failed',
    unhealthy: 'failed', run_failed: 'failed', boot_failed: 'failed', update_failed: 'failed',
    deploying: 'updating', updating: 'updating', updated: 'done', reverted: 'done', rolled_back: 'reverting',
};
const IN_LANE_OF_CHANGES = new Set(['deploying', 'reloaded', 'rolled_back']);

const everyEvent = /** @type {HTMLInputElement} */ (byId('all-events'));
const span = /** @type {HTMLSelectElement} */ (byId('span'));
const list = byId('events');

/** @type {Happening[]} */
let events = [];
/** Events before this time may be missing. */
let completeSince = -Infinity;
/** @type {(Incident & {at: number})[]} */
let incidents = [];
/** @type {Stack | undefined} */
let stack;
/** @type {Map<string, HTMLElement>} */
let listed = new Map();

/** @param {StackEvent} event */
function symbolOf({event, reason, rollback}) {
    if (event === 'updating' && rollback)
        return 'reverting';
    return reason === 'crash' ? 'failed' : SYMBOLS[event] ?? 'note';
}

/** @param {StackEvent} event */
function isNotable(event) {
    return event.reason === 'crash' || !ROUTINE.has(event.event);
}

/** @param {StackEvent[]} latest */
export function add(latest) {
    events.push(...latest.map(event => ({...event, at: Date.parse(event.time)})));
    if (events.length > 2 * MOST_KEPT) {
        events = events.slice(-MOST_KEPT);
        completeSince = events[0].at;
    }
}

/** @param {StackEvent[]} history */
export function reset(history) {
    events = [];
    add(history);
    completeSince = history.length >= MOST_KEPT ? events[0].at : -Infinity;
}

/** @param {Incident[]} all */
export function setIncidents(all) {
    incidents = all.map(each => ({...each, at: Date.parse(each.time)}));
}

/** @param {Stack} latest */
export function setStack(latest) {
    const isNew = latest.revision !== stack?.revision;
    stack = latest;
    if (isNew)
        draw();
}

/** The rollback that ended the last reload, if one did. */
export function lastRollback() {
    const last = events.filter(({event}) => IN_LANE_OF_CHANGES.has(event) || event === 'booted').at(-1);
    return last?.event === 'rolled_back' ? last : undefined;
}

/** Marks that would overlap become one, with the last one's symbol.
 * @param {{at: number, until?: number, symbol: string, text: string}[]} marks
 * @param {number} from @param {number} to */
function drawTrack(marks, from, to) {
    const placeOf = (/** @type {number} */ at) =>
        Math.round(Math.min(Math.max((at - from) / (to - from), 0), 1) * MARKS_IN_LANE);
    /** @type {Map<number, typeof marks>} */
    const places = new Map();
    for (const mark of marks)
        places.get(placeOf(mark.at))?.push(mark) ?? places.set(placeOf(mark.at), [mark]);
    return html('div', {class: 'track'}, ...[...places].map(([place, here]) => {
        const title = here.slice(-8).map(({at, text}) => `${clock(at)} ${text}`).join('\n');
        const element = html('span', {title}, icon(here[here.length - 1].symbol));
        const end = placeOf(Math.max(...here.map(({at, until}) => until ?? at)));
        element.style.left = `${100 * place / MARKS_IN_LANE}%`;
        element.style.width = `${100 * (end - place) / MARKS_IN_LANE}%`;
        return element;
    }));
}

/** @param {Incident & {at: number}} each */
function endOf(each) {
    return each.at + (each.duration_ms ?? Infinity);
}

/** Every number is the supervisor's. One of 0.1.0 records no incidents.
 * @param {Incident[]} shown */
function totals(shown) {
    const failures = shown.reduce((sum, each) => sum + each.failures, 0);
    const restarts = stack?.status.services.reduce((sum, row) => sum + row.restarts, 0);
    return [
        (!stack || 'open_incidents' in stack.status) &&
            `${counted(shown.length, 'incident')}, ${counted(failures, 'failure')}.`,
        restarts !== undefined && `${counted(restarts, 'restart')} since boot.`,
    ].filter(Boolean).join(' ');
}

/** @param {typeof incidents} shown @param {Happening[]} inSpan @param {number} from @param {number} to */
function drawLanes(shown, inSpan, from, to) {
    const failures = shown.map(each => ({
        at: each.at, until: endOf(each), symbol: 'failed', text: `${each.name} ${each.reason}`,
    }));
    const changes = inSpan.filter(({event}) => IN_LANE_OF_CHANGES.has(event)).map(({at, event, message}) => (
        {at, symbol: event === 'rolled_back' ? 'reverting' : 'updating', text: message}));
    const ticks = [clock(from), clock((from + to) / 2), 'now'].map(tick => html('span', {}, tick));
    update(byId('totals'), totals(shown));
    update(byId('lanes'), html('span', {}, 'Incidents'), drawTrack(failures, from, to),
           html('span', {}, 'Reloads'), drawTrack(changes, from, to), html('div', {class: 'axis'}, ...ticks));
}

/** @param {Happening} happening @param {number} index @param {Happening[]} all @returns {Entry} */
function entryOfEvent(happening, index, all) {
    const {id, time, at, name, event, message} = happening;
    const rest = message.startsWith(`${name} `) ? message.slice(`${name} `.length) : message;
    return {
        key: `${time} ${id ?? all.length - index} ${event} ${name}`,
        at,
        draw: () => html(
            'li', {'data-event': event}, html('time', {datetime: time, title: time}, clock(at)),
            icon(symbolOf(happening)),
            html('span', {}, ...name ? [html('b', {'data-name': name}, name), ' '] : [], rest)),
    };
}

/** @param {typeof incidents} shown @returns {Entry[]} */
function entriesOfIncidents(shown) {
    const escalations = new Map(
        events.filter(event => symbolOf(event) === 'escalation').map(event => [event.cause, event]));
    return shown.map(each => {
        const [escalation, hasLog] = [escalations.get(each.id), stack?.rows.has(each.name) ?? true];
        const version = [each.state, each.failures, each.restarted.length, escalation?.id, hasLog];
        return {
            key: `${each.time} ${each.id} ${version}`,
            at: each.at,
            draw: () => incident.draw(each, escalation, hasLog),
        };
    });
}

/** An entry that has not changed keeps its element. An incident that has stays open, and keeps the focus.
 * @param {Entry[]} entries */
function drawList(entries) {
    const before = listed;
    listed = new Map(entries.map(({key, draw: drawEntry}) => [key, before.get(key) ?? drawEntry()]));
    const incidentAt = (/** @type {Element | null} */ element) =>
        element?.closest('[data-incident]')?.getAttribute('data-incident');
    const open = new Set([...list.querySelectorAll('[open]')].map(incidentAt));
    const focused = incidentAt(document.activeElement);
    [...before].filter(([key]) => !listed.has(key)).forEach(([, element]) => element.remove());
    let next = list.firstElementChild;
    for (const element of listed.values()) {
        if (element === next) {
            next = next.nextElementSibling;
            continue;
        }
        list.insertBefore(element, next);
        element.querySelector('details')?.toggleAttribute('open', open.has(element.dataset.incident));
        if (focused && focused === element.dataset.incident)
            element.querySelector('summary')?.focus({preventScroll: true});
    }
}

export function draw() {
    // The clock may have been set back, so the first and the last need not be the oldest and the newest.
    const times = [...events, ...incidents].map(each => each.at);
    const now = Math.max(Date.now(), ...times);
    const from = span.value ? now - 1000 * Number(span.value) : Math.min(now - SHORTEST_SPAN_MS, ...times);
    const shown = incidents.filter(each => endOf(each) >= from);
    const inSpan = events.filter(event => event.at >= from);
    drawLanes(shown, inSpan, from, now);

    const ids = new Set(incidents.map(each => each.id));
    const isTold = (/** @type {StackEvent} */ {id, cause, event}) =>
        OF_INCIDENT.has(event) && (ids.has(id ?? 0) || ids.has(cause ?? 0));
    const others = inSpan.filter(event => everyEvent.checked || (isNotable(event) && !isTold(event)));
    const entries = [
        ...others.slice(-MOST_LISTED.events).map(entryOfEvent),
        ...entriesOfIncidents(shown.slice(-MOST_LISTED.incidents)),
    ];
    drawList(entries.sort((a, b) => a.at - b.at).reverse());

    const lacksEvents = others.length > MOST_LISTED.events || completeSince >= from;
    update(byId('timeline-note'), lacksEvents ? 'For earlier events, run coppice events. ' : '',
           shown.length > MOST_LISTED.incidents ? 'For earlier incidents, run coppice incidents.' : '');
}

everyEvent.addEventListener('change', draw);
span.addEventListener('change', draw);
