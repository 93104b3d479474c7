/** More services than this are not drawn at once. */
export const MOST_DRAWN = 2000;

/** What the supervisor last said, indexed by name. */
export class Stack {
    /** @param {Status} status @param {Edge[]} edges */
    constructor(status, edges) {
        this.status = status;
        this.edges = edges;
        this.rows = new Map(status.services.map(row => [row.name, row]));
        /** @type {Map<string, TreeNode>} */
        this.nodes = new Map();
        /** @type {Map<string, TreeNode>} */
        this.parents = new Map();
        this.#index(status.tree);
        /** Equal for two stacks that are drawn alike. */
        this.shape = JSON.stringify([status.tree, edges], (key, value) => key === 'state' ? null : value);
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
        return (this.rows.get(name) ?? this.nodes.get(name))?.state ?? 'stopped';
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
