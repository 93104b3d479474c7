// Keeps the page up to date, and marks it as stale whenever it is not.
//
// A browser allows a host six connections in all its windows. So the status and the events are polled, and
// only the log keeps a connection open.

import * as api from './api.js';
import {ask, byId, update} from './dom.js';
import {clock} from './format.js';
import {Stack} from './stack.js';
import * as timeline from './timeline.js';

/**
 * @typedef {object} Listener
 * @property {(stack: Stack, signal: AbortSignal) => Promise<void>} changed
 * @property {(hasServer: boolean) => void} disconnected
 */

/** The pause after a look at the stack is a multiple of its cost, to leave the supervisor time to work. */
const PAUSE = {leastMs: 300, mostMs: 2000, perCost: 3};
/** An answer that takes longer than this makes the page stale. */
const LATE_MS = 3000;
const RECENT_EVENTS = 50;

/** @type {Stack | undefined} */
let stack;
let seenAt = 0;
/** The newest event that the timeline has, as JSON. */
let lastEvent = '';
let edgesMayDiffer = false;
let incidentsRevision = '';

/** @param {AbortSignal} signal */
async function readEvents(signal) {
    /** @type {StackEvent[]} */
    let events = (await api.get(`history?limit=${RECENT_EVENTS}`, signal)).events;
    const known = events.map(event => JSON.stringify(event)).lastIndexOf(lastEvent);
    if (known >= 0) {
        events = events.slice(known + 1);
        timeline.add(events);
    } else {
        if (events.length > 0)
            events = (await api.get(`history?limit=${timeline.MOST_KEPT}`, signal)).events;
        timeline.reset(events);
    }
    if (events.length > 0) {
        lastEvent = JSON.stringify(events.at(-1));
        edgesMayDiffer = true;
    }
}

/** @param {AbortSignal} signal */
async function readIncidents(signal) {
    const {revision, incidents} = await api.get(`incidents?unless=${incidentsRevision}`, signal);
    incidentsRevision = revision;
    if (incidents)
        timeline.setIncidents(incidents);
}

/** @param {AbortSignal} signal */
async function readStack(signal) {
    const status = await api.get('status', signal);
    let latest = new Stack(status, stack?.edges ?? []);
    if (edgesMayDiffer || latest.shape !== stack?.shape)
        latest = new Stack(status, (await api.get('graph', signal)).edges);
    edgesMayDiffer = false;
    seenAt = Date.now();
    return stack = latest;
}

/** @param {string} problem */
function showProblem(problem) {
    const age = seenAt ? ` The states are those of ${clock(seenAt)}.` : '';
    update(byId('banner'), problem && `${problem}.${age}`);
    byId('banner').hidden = problem === '';
    document.body.classList.toggle('stale', problem !== '');
}

/** Looks at the stack until that fails.
 * @param {Listener} listener @param {AbortSignal} signal */
async function follow(listener, signal) {
    let awaited = 'coppice web';
    const onLate = () => {
        showProblem(`Waiting for ${awaited}: it does not answer`);
        listener.disconnected(awaited !== 'coppice web');
    };
    for (let isFirst = true; !signal.aborted; isFirst = false) {
        const began = performance.now();
        const timer = setTimeout(onLate, LATE_MS);
        try {
            awaited = 'coppice web';
            if (isFirst)
                document.body.classList.toggle('read-only', (await api.get('access', signal)).read_only);
            await readEvents(signal);
            await readIncidents(signal);
            timeline.draw();
            awaited = 'the supervisor';
            const latest = await readStack(signal);
            showProblem('');
            await listener.changed(latest, signal);
        } finally {
            clearTimeout(timer);
        }
        const pause = PAUSE.perCost * (performance.now() - began);
        await api.pause(Math.max(PAUSE.leastMs, Math.min(pause, PAUSE.mostMs)), signal);
    }
}

/** @param {string} problem */
async function signIn(problem) {
    const field = /** @type {HTMLInputElement} */ (byId('token'));
    field.value = '';
    update(byId('sign-in-problem'), problem);
    await ask('sign-in');
    if (field.value && field.validity.valid)
        api.setToken(field.value.trim());
}

/** @param {Listener} listener @param {api.ApiError} error */
async function recover(listener, {code, message}) {
    const hasServer = ['no_stack', 'timeout', 'failed'].includes(code);
    showProblem(hasServer ? `Waiting for the supervisor: ${message}` : `Not connected: ${message}`);
    listener.disconnected(hasServer);
    await (code === 'unauthorized' ? signIn('That token is not the right one.') : api.pause(1000));
}

/** A hidden tab asks for nothing.
 * @param {Listener} listener */
export async function stayConnected(listener) {
    let attempt = new AbortController();
    document.addEventListener('visibilitychange', () => document.hidden && attempt.abort());
    addEventListener('hashchange', () => {
        api.takeTokenFromAddress();
        /** @type {HTMLDialogElement} */ (byId('sign-in')).close();
        attempt.abort();
    });
    api.takeTokenFromAddress();
    for (;;) {
        while (!api.hasToken())
            await signIn('');
        while (document.hidden)
            await new Promise(shown => document.addEventListener('visibilitychange', shown, {once: true}));
        attempt = new AbortController();
        const error = await follow(listener, attempt.signal).catch(reason => reason);
        if (attempt.signal.aborted) {
            document.body.classList.add('stale');
            listener.disconnected(false);
        } else {
            await recover(listener, error);
        }
    }
}
