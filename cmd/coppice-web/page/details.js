// The facts about the chosen service or supervisor.

import * as api from './api.js';
import {byId, html, icon, listOf, nameButton, update, updateEach} from './dom.js';
import {clock, counted, duration, size} from './format.js';

/** @typedef {import('./stack.js').Stack} Stack */
/** @typedef {[string, string | number | (Node | string)[] | false | null | undefined][]} Facts */

/** What an edge is called from its other end.
 * @type {Record<string, string | undefined>} */
const REVERSED = {
    depends_on: 'needed by', depends_on_without_restart: 'needed without restart by', after: 'before',
};
const SHORTEST_SAMPLE_MS = 1000;

/** The last look at a process.
 * @type {{row: Row, at: number, cpuShare?: number} | undefined} */
let sample;

/** Reads the CPU time and memory of a service, which the status of the whole stack leaves out.
 * @param {Row | undefined} known @param {AbortSignal} signal */
export async function measure(known, signal) {
    const last = sample?.row.pid === known?.pid ? sample : undefined;
    if (!known?.pid || (last && performance.now() - last.at < SHORTEST_SAMPLE_MS))
        return;
    /** @type {Row} */
    const row = await api.get(api.servicePath(known.name), signal).catch(() => known);
    const at = performance.now();
    const spent = (row.cpu_seconds ?? NaN) - (last?.row.cpu_seconds ?? NaN);
    sample = {row, at, cpuShare: last && spent >= 0 ? 1000 * spent / (at - last.at) : undefined};
}

/** The services run on the machine that serves the page.
 * @param {Row} row @param {number} port */
function portLink(row, port) {
    const name = Object.entries(row.named_ports ?? {}).find(([, number]) => number === port)?.[0];
    const href = `http://${location.hostname}:${port}/`;
    return html('a', {href, target: '_blank', rel: 'noreferrer'}, name ? `${name} ${port}` : String(port));
}

/** A use beside its limit; either may be missing.
 * @param {Row} row @param {'cpu' | 'memory' | 'tasks'} resource @param {number | undefined} used
 * @param {(amount: number) => string} format */
function against(row, resource, used, format) {
    const limit = row.limits?.[resource];
    if (limit === undefined)
        return used !== undefined && format(used);
    const words = format(limit) + (row.enforcement?.[resource] === 'none' ? ' (not enforced)' : '');
    if (used === undefined)
        return `at most ${words}`;
    const range = {max: limit, low: 0.75 * limit, high: 0.9 * limit, optimum: 0};
    return [`${format(used)} of ${words} `, html('meter', {...range, 'value': used, 'aria-hidden': 'true'})];
}

/** @param {Row} row @returns {Facts} */
function factsOfPeriodicWork(row) {
    const dueIn = row.next_run_in_ms === undefined ? '' : `in ${duration(row.next_run_in_ms)}`;
    const success = row.last_success ? clock(Date.parse(row.last_success)) : 'never';
    return [
        ['next run', [row.next_run && clock(Date.parse(row.next_run)), dueIn].filter(Boolean).join(', ')],
        ['last success', row.last_success !== undefined && success],
        ['failed runs in a row', row.failed_runs || undefined],
    ];
}

/** @param {Stack} stack @param {Row} row @returns {Facts} */
function factsOfService(stack, row) {
    const {row: usage, cpuShare} = (sample?.row.pid === row.pid ? sample : undefined) ?? {};
    return [
        ['pid', row.pid],
        ['up', row.uptime_ms !== undefined && duration(row.uptime_ms)],
        ['restarts', row.restarts],
        ['update', row.update_message],
        ['CPU', against(row, 'cpu', cpuShare, share => `${Number((100 * share).toFixed(1))}%`)],
        ['memory', against(row, 'memory', usage?.memory_bytes, size)],
        ['tasks', against(row, 'tasks', undefined, String)],
        ['ports', row.ports && listOf(row.ports.map(port => portLink(row, port)))],
        ['sockets', row.listen?.filter(address => address.startsWith('/')).join(', ')],
        ['restart', stack.nodes.get(row.name)?.restart],
        ['waiting for', row.waiting_for],
        ['retry in', row.retry_in_ms !== undefined && duration(row.retry_in_ms)],
        ['its probe waits for', row.probe_failure],
        ['it says', row.status_text],
        ...factsOfPeriodicWork(row),
        ['last time it', row.last_exit],
        ['about', row.description],
    ];
}

/** @param {Stack} stack @param {TreeNode} node @returns {Facts} */
function factsOfSupervisor(stack, node) {
    return [
        ['strategy', node.strategy],
        ['limit', `${counted(node.max_restarts ?? 0, 'restart')} in ${node.max_seconds}s`],
        ['services', stack.leavesOf(node.name).filter(name => stack.rows.has(name)).length],
    ];
}

/** Its edges both ways, and those of the groups that it is in, whether or not the drawing has them.
 * @param {Stack} stack @param {string} name @returns {Facts} */
function factsOfEdges(stack, name) {
    const own = new Set([name, stack.rows.get(name)?.service]);
    const groups = new Set(stack.ancestorsOf(name));
    /** @type {Map<string, Set<string>>} */
    const others = new Map();
    /** @param {string} end @param {string} kind @param {string} other */
    const add = (end, kind, other) => {
        const term = kind.replaceAll('_', ' ') + (own.has(end) ? '' : ` (through ${end})`);
        if (own.has(end) || groups.has(end))
            others.set(term, (others.get(term) ?? new Set()).add(other));
    };
    stack.edges.forEach(({from, to, kind}) => add(from, kind, to));
    stack.edges.forEach(({from, to, kind}) => add(to, REVERSED[kind] ?? kind, from));
    return [...others].map(([term, names]) => [term, listOf([...names].map(nameButton))]);
}

/** @param {Stack | undefined} stack @param {string | undefined} name undefined for the whole stack */
export function draw(stack, name) {
    const node = name ? stack?.nodes.get(name) : undefined;
    update(byId('service-name'), name ?? 'Logs');
    byId('service-panel').classList.toggle('chosen', name !== undefined);
    byId('trigger').hidden = stack?.rows.get(name ?? '')?.failed_runs === undefined;
    if (!stack || !node) {
        update(byId('service-state'), html('span', {class: 'quiet'}, name ? '' : 'All services'));
        update(byId('facts'));
        return;
    }
    const row = stack.rows.get(node.name);
    const state = stack.stateOf(node.name);
    update(byId('service-state'), icon(state), row?.held ? `${state}, until started` : state);
    const facts = [
        ...row ? factsOfService(stack, row) : factsOfSupervisor(stack, node),
        ...factsOfEdges(stack, node.name),
    ].filter(([, value]) => value || value === 0);
    updateEach(byId('facts'), facts.map(([term, value]) => html(
        'div', {}, html('dt', {}, term), ' ',
        html('dd', {}, ...Array.isArray(value) ? value : [String(value)]))));
}
