// Start, stop, restart and trigger. The user first sees what else would change, and afterwards how it went.

import * as api from './api.js';
import {ask, byId, html} from './dom.js';
import * as forecast from './forecast.js';
import {capital, counted, duration} from './format.js';

/** @typedef {import('./forecast.js').Forecast} Forecast */

/** @type {Record<string, {doing: string, done: string}>} */
const WORDS = {
    start: {doing: 'Starting', done: 'Started'},
    stop: {doing: 'Stopping', done: 'Stopped'},
    restart: {doing: 'Restarting', done: 'Restarted'},
    trigger: {doing: 'Running', done: 'Ran'},
};
const LIGHTS_OF_EFFECT = {
    restarts: ['dependent', 'collateral'], stops: ['stops'], starts: ['starts'], affects: ['affected'],
};
const MOST_NAMED = 200;
/** Each takes one of the six connections that a browser allows a host. */
const MOST_AWAITED = 3;

let isAsking = false;

/** @param {string} kind @param {string} text */
function report(kind, text) {
    const close = html('button', {'type': 'button', 'aria-label': 'Dismiss'}, '×');
    const line = html('li', {class: kind}, html('span', {}, text), kind === 'pending' ? '' : close);
    close.addEventListener('click', () => line.remove());
    byId('outcome').prepend(line);
    return line;
}

/** @param {Forecast} expected */
function drawEffects({lights, reasons}) {
    return Object.entries(LIGHTS_OF_EFFECT).flatMap(([effect, kinds]) => {
        const names = forecast.namesLit(lights, ...kinds);
        const items = names.slice(0, MOST_NAMED).map(name => html(
            'li', {}, html('span', {'class': 'key', 'data-light': lights.get(name) ?? ''}, name), ' ',
            html('span', {class: 'quiet'}, reasons[name] ?? '')));
        if (names.length > MOST_NAMED)
            items.push(html('li', {}, `and ${names.length - MOST_NAMED} more`));
        const aside = effect === 'affects' ? ', with no restart' : '';
        return names.length === 0 ? [] : [
            html('p', {}, `This also ${effect} ${counted(names.length, 'service')}${aside}:`),
            html('ul', {'data-effect': effect}, ...items),
        ];
    });
}

/** @param {Step[]} steps */
function drawSteps(steps) {
    const items = steps.slice(0, MOST_NAMED).map(({action, name, duration_ms: ms}) =>
        html('li', {}, `${action} ${name}${ms ? ` for ${duration(ms)}` : ''}`));
    if (steps.length > MOST_NAMED)
        items.push(html('li', {}, `and ${steps.length - MOST_NAMED} more`));
    return steps.length === 0 ? [] : [html('p', {}, 'The update has these steps:'), html('ol', {}, ...items)];
}

/** Equal for two forecasts that do the same to the same services.
 * @param {Forecast} expected */
function summary({lights, steps}) {
    return JSON.stringify([[...lights].sort(), steps]);
}

/** The stack may change while the question is open, so a yes counts only if the forecast still holds.
 * @param {string} verb @param {string} name */
async function confirmed(verb, name) {
    if (verb === 'trigger')
        return true; // it changes no other service
    let expected = await forecast.get(name, verb);
    if (verb === 'start' && expected.lights.size === 1)
        return true;
    byId('confirm-title').textContent = `${capital(verb)} ${name}?`;
    byId('confirm-yes').textContent = capital(verb);
    for (let agreed = ''; agreed !== summary(expected); expected = await forecast.get(name, verb)) {
        const effects = drawEffects(expected);
        byId('confirm-changed').hidden = agreed === '';
        byId('confirm-text').replaceChildren(
            ...effects.length > 0 ? effects : [html('p', {}, 'No other service is affected.')],
            ...drawSteps(expected.steps));
        if (await ask('confirm') !== 'yes')
            return false;
        agreed = summary(expected);
    }
    return true;
}

/** @param {string} verb @param {string} name */
async function send(verb, name) {
    const wait = byId('outcome').querySelectorAll('.pending').length < MOST_AWAITED;
    [...byId('outcome').querySelectorAll('.succeeded')].slice(1).forEach(line => line.remove());
    const pending = report('pending', `${WORDS[verb].doing} ${name}…`);
    try {
        await api.post(`${api.servicePath(name)}/${verb}?wait=${wait}`);
        if (wait)
            report('succeeded', `${WORDS[verb].done} ${name}.`);
        else
            report('unknown', `Asked to ${verb} ${name}. Too much is under way to wait for the outcome.`);
    } catch (error) {
        const {code, message} = /** @type {api.ApiError} */ (error);
        if (code === 'unreachable')
            report('unknown', `The outcome of the ${verb} of ${name} is not known: ${message}.`);
        else if (verb === 'trigger' && code === 'failed')
            report('problem', `Ran ${name}, without success: ${message}`);
        else
            report('problem', `Could not ${verb} ${name}: ${message}`);
    }
    pending.remove();
}

/** Does nothing while an earlier question is unsettled.
 * @param {string} verb @param {string} name */
export async function perform(verb, name) {
    if (isAsking)
        return;
    isAsking = true;
    const isConfirmed = await confirmed(verb, name).catch(error => {
        report('problem', `Could not ${verb} ${name}: ${error.message}`);
        return false;
    });
    isAsking = false;
    if (isConfirmed)
        await send(verb, name);
}
