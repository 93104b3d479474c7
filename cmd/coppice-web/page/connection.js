// Keeps the page up to date for as long as there is a supervisor, and waits for one when there is not.

import * as api from './api.js';
import {ask, byId, update} from './dom.js';
import {Stack} from './stack.js';
import * as timeline from './timeline.js';

/**
 * @typedef {object} Listener
 * @property {(stack: Stack, signal: AbortSignal) => Promise<void>} changed
 * @property {() => void} disconnected
 */

/** Between two looks at the status: the least during a storm of events, the most without any. */
const REFRESH_MS = {least: 100, most: 2000};
const RETRY_MS = 1000;

let edgesMayDiffer = false;
let wake = () => {};

/** @param {AsyncGenerator<StackEvent[]>} batches */
async function followEvents(batches) {
    for await (const events of batches) {
        timeline.add(events);
        edgesMayDiffer ||= events.some(({event}) => event === 'reloaded' || event === 'missed');
        wake();
    }
}

/** @param {Listener} listener @param {AbortSignal} signal */
async function followStatus(listener, signal) {
    /** @type {Stack | undefined} */
    let stack;
    while (!signal.aborted) {
        const woken = new Promise(resolve => wake = () => resolve(undefined));
        const known = edgesMayDiffer ? undefined : stack;
        edgesMayDiffer = false;
        const began = performance.now();
        const status = await api.get('status', signal);
        stack = new Stack(status, known?.edges ?? []);
        if (stack.shape !== known?.shape)
            stack = new Stack(status, (await api.get('graph', signal)).edges);
        showProblem('');
        await listener.changed(stack, signal);
        // The status of a large stack is costly, so the supervisor is given time for its own work.
        const cost = performance.now() - began;
        await api.pause(Math.max(REFRESH_MS.least, Math.min(2 * cost, REFRESH_MS.most)));
        await Promise.race([woken, api.pause(REFRESH_MS.most - REFRESH_MS.least)]);
    }
}

/** @param {Listener} listener @param {AbortSignal} signal */
async function follow(listener, signal) {
    const batches = await api.stream('events', signal);
    timeline.reset((await api.get(`history?limit=${timeline.MOST_KEPT}`, signal)).events);
    await Promise.race([followEvents(batches), followStatus(listener, signal)]);
}

/** @param {string} text */
function showProblem(text) {
    update(byId('banner'), text);
    byId('banner').hidden = text === '';
    document.body.classList.toggle('stale', text !== '');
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

/** @param {unknown} error */
async function recover(error) {
    if (error instanceof api.ApiError && error.code === 'unauthorized')
        return signIn('That token is not the right one.');
    if (error instanceof api.ApiError && error.code !== 'unreachable')
        showProblem(`Waiting for the supervisor: ${error.message}.`);
    else if (!document.hidden)
        showProblem('Waiting for coppice web: it cannot be reached.');
    return api.pause(RETRY_MS);
}

/** A browser allows a host six connections in all its tabs, so a hidden tab gives up its streams.
 * @param {Listener} listener */
export async function stayConnected(listener) {
    let attempt = new AbortController();
    document.addEventListener('visibilitychange', () => document.hidden && attempt.abort());
    addEventListener('hashchange', () => {
        api.takeTokenFromAddress();
        /** @type {HTMLDialogElement} */ (byId('sign-in')).close();
    });
    api.takeTokenFromAddress();
    for (;;) {
        while (!api.hasToken())
            await signIn('');
        while (document.hidden)
            await new Promise(shown => document.addEventListener('visibilitychange', shown, {once: true}));
        attempt = new AbortController();
        const error = await follow(listener, attempt.signal).catch(reason => reason);
        attempt.abort();
        listener.disconnected();
        await (error ? recover(error) : api.pause(REFRESH_MS.least));
    }
}
