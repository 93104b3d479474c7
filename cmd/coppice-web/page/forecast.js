// What a crash or a change would do. The supervisor is asked, so the page holds no rule of supervision.

import * as api from './api.js';
import {byId, html, update} from './dom.js';
import {counted} from './format.js';

/** @typedef {import('./items.js').Lights} Lights */
/** @typedef {{lights: Lights, reasons: Record<string, string>, restartsItself: boolean, steps: Step[]}}
 * Forecast */

const HINT = 'Point at a service to see what its crash would restart. Choose it for its log.';
/** Old restarts stop counting against a limit, so a forecast can change with time alone. */
const FRESH_MS = 10000;

let asking = new AbortController();
let shown = {subject: '', at: -Infinity};

/** @param {string} name @param {string} action @param {AbortSignal} [signal] @returns {Promise<Forecast>} */
export async function get(name, action, signal) {
    /** @type {Impact} */
    const impact = await api.get(`${api.servicePath(name)}/impact?action=${action}`, signal);
    /** @type {Lights} */
    const lights = new Map(impact.restarts.map(each => [each, 'dependent']));
    // The later lists override `restarts`, which for a stop repeats `stops`.
    impact.collateral.forEach(each => lights.set(each, 'collateral'));
    impact.stops?.forEach(each => lights.set(each, 'stops'));
    impact.starts?.forEach(each => lights.set(each, 'starts'));
    impact.affected?.forEach(each => lights.set(each, 'affected'));
    lights.set(name, 'origin');
    const {reasons = {}, steps = []} = impact;
    return {lights, reasons, steps, restartsItself: impact.restarts.includes(name)};
}

/** @param {Lights} lights @param {string[]} kinds */
export function namesLit(lights, ...kinds) {
    return [...lights].filter(([, light]) => kinds.includes(light)).map(([name]) => name);
}

/** @param {string} light @param {string} text */
function key(light, text) {
    return html('span', {'class': 'key', 'data-light': light}, text);
}

/** @param {string} name @param {Forecast} forecast */
function describe(name, {lights, restartsItself}) {
    const [dependents, collateral, stops, starts, affected] =
        ['dependent', 'collateral', 'stops', 'starts', 'affected'].map(kind => namesLit(lights, kind).length);
    const restarts = dependents + collateral === 0 ? [restartsItself ? 'nothing else' : 'nothing'] : [
        `${counted(dependents + collateral, 'other service')}: `,
        dependents > 0 ? key('dependent', counted(dependents, 'dependent')) : '',
        dependents > 0 && collateral > 0 ? ' and ' : '',
        collateral > 0 ? key('collateral', `${collateral} by a supervisor's strategy`) : '',
    ];
    return [
        'A crash of ', key('origin', name), ' restarts ', ...restarts,
        ...stops > 0 ? ['; it ', key('stops', `stops ${stops} for good`)] : [],
        ...starts > 0 ? ['; it ', key('starts', `starts ${starts}`)] : [],
        ...affected > 0 ? ['; it ', key('affected', `affects ${affected}`), ', with no restart'] : [],
        '.',
    ];
}

/** Lights up the forecast of a crash of a service, or of none. A later call overtakes an earlier one.
 * A forecast costs the supervisor a copy of its state, so it is asked again only when `revision` changes.
 * @param {string | undefined} name @param {string} revision @param {(lights: Lights) => void} light */
export async function show(name, revision, light) {
    const subject = `${name} ${revision}`;
    if (subject === shown.subject && performance.now() - shown.at < FRESH_MS)
        return;
    shown = {subject, at: performance.now()};
    asking.abort();
    const {signal} = asking = new AbortController();
    const forecast = name ? await get(name, 'crash', signal).catch(() => undefined) : undefined;
    if (signal.aborted)
        return;
    const quiet = html('span', {class: 'quiet'}, name ? `There is no forecast for ${name} now.` : HINT);
    update(byId('forecast'), ...name && forecast ? describe(name, forecast) : [quiet]);
    light(forecast?.lights ?? new Map());
}
