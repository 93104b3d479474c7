/** More services than this are not drawn at once. */
export const MOST_DRAWN = 2000;

export const TROUBLE = ['failed', 'backoff', 'failing'];

/** What the supervisor last said, indexed by name. */
export class Stack {
    /** @param {Status} status @param {Edge[]} edges */
    constructor(status, edges) {
        this.status = status;
        // To the page, an edge with `restart: false` is a kind of its own.
        this.edges = edges.map(edge =>
            edge.restart === false ? {...edge, kind: 'depends_on_without_restart'} : edge);
        this.rows = new Map(status.services.map(row => [row.name, row]));
        /** @type {Map<string, TreeNode>} */
        this.nodes = new Map();
        /** @type {Map<string, TreeNode>} */
        this.parents = new Map();
        this.states = new Map(Object.entries(status.shown_states));
        this.#index(status.tree);
        /** Equal for two stacks that are drawn alike. */
        this.shape = JSON.stringify([status.tree, this.edges], (key, value) =>
            key === 'state' ? null : value);
        /** Equal for two stacks that have the same forecasts. */
        this.revision = this.shape + status.services.map(row => [row.state, row.restarts, row.held]).join();
    }

    /** @param {TreeNode} node */
    #index(node) {
        this.nodes.set(node.name, node);
        for (const child of node.children ?? []) {
            this.parents.set(child.name, node);
            this.#index(child);
        }
    }

    /** @param {string} name */
    stateOf(name) {
        return this.states.get(name) ?? 'stopped';
    }

    /** The supervisors above a node, nearest first.
     * @param {string} name */
    ancestorsOf(name) {
        const names = [];
        for (let above = this.parents.get(name); above; above = this.parents.get(above.name))
            names.push(above.name);
        return names;
    }

    /** How many of the services at or below a node are in each state.
     * @param {string} name */
    countStates(name) {
        /** @type {Map<string, number>} */
        const counts = new Map();
        for (const leaf of this.leavesOf(name).filter(each => this.rows.has(each)))
            counts.set(this.stateOf(leaf), (counts.get(this.stateOf(leaf)) ?? 0) + 1);
        return counts;
    }

    /** The services at or below a node. A template with no instance stands for itself.
     * @param {string} name @returns {string[]} */
    leavesOf(name) {
        const node = this.nodes.get(name);
        if (!node)
            return [];
        return node.children?.length ? node.children.flatMap(child => this.leavesOf(child.name)) : [name];
    }

    /** The edges, with each group and each replicated service replaced by its members. */
    edgesOfLeaves() {
        return this.edges.flatMap(({from, to, kind}) => {
            const targets = this.leavesOf(to);
            return this.leavesOf(from).flatMap(leaf => targets.map(end => ({from: leaf, to: end, kind})));
        });
    }
}
