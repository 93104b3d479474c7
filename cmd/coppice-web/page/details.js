// The facts about the chosen service or supervisor.

import * as api from './api.js';
import {byId, html, icon, update, updateEach} from './dom.js';
import {counted, duration, size} from './format.js';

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

/** @param {Node[]} nodes */
function listOf(nodes) {
    return nodes.flatMap((node, index) => index > 0 ? [', ', node] : [node]);
}

/** The services run on the machine that serves the page.
 * @param {number} port */
function portLink(port) {
    const href = `http://${location.hostname}:${port}/`;
    return html('a', {href, target: '_blank', rel: 'noreferrer'}, String(port));
}

/** @param {Stack} stack @param {Row} row @returns {Facts} */
function factsOfService(stack, row) {
    const {row: usage, cpuShare} = (sample?.row.pid === row.pid ? sample : undefined) ?? {};
    return [
        ['pid', row.pid],
        ['up', row.uptime_ms !== undefined && duration(row.uptime_ms)],
        ['restarts', row.restarts],
        ['CPU', cpuShare !== undefined && `${(100 * cpuShare).toFixed(1)}%`],
        ['memory', usage?.memory_bytes !== undefined && size(usage.memory_bytes)],
        ['ports', row.ports && listOf(row.ports.map(portLink))],
        ['restart', stack.nodes.get(row.name)?.restart],
        ['waiting for', row.waiting_for],
        ['retry in', row.retry_in_ms !== undefined && duration(row.retry_in_ms)],
        ['failed runs in a row', row.failed_runs || undefined],
        ['next run in', row.next_run_in_ms !== undefined && duration(row.next_run_in_ms)],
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
    return [...others].map(([term, names]) => [
        term, listOf([...names].map(each => html('button', {'type': 'button', 'data-name': each}, each))),
    ]);
}

/** @param {Stack | undefined} stack @param {string | undefined} name undefined for the whole stack */
export function draw(stack, name) {
    const node = name ? stack?.nodes.get(name) : undefined;
    update(byId('service-name'), name ?? 'Logs');
    byId('service-panel').classList.toggle('chosen', name !== undefined);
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
