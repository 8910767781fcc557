// Drawing the flame graph. Its root is at the top, so that it reads in the same direction as the page.

const NARROWEST_BOX_PIXELS = 1.5;
const NARROWEST_LABEL_PIXELS = 24;
const flameCanvas = byId("flame");

/** @type {Map<FlameNode, HTMLElement>} what is drawn now, from the root down */
const flameBoxes = new Map();

/** @param {FlameNode} node */
function flameLabel(node) {
    if (node.procedure)
        return nameOf(node.procedure);
    return node.parent ? "(too small or deep to keep)" : "all";
}

/** @param {FlameNode} node */
function flameDescription(node) {
    const figures = `${node.amount} ${viewAt(currentPlace()).unit}, ${node.percent}%`;
    const name = node.procedure ? fullNameOf(node.procedure) : flameLabel(node);
    return `${figures}${node.change ? ` (${node.change})` : ""}: ${name}`;
}

/**
 * @param {FlameNode} node
 * @param {FlameNode} zoomed
 * @param {number} pixels the width of the whole graph
 */
function flameBox(node, zoomed, pixels) {
    const above = node.depth < zoomed.depth;
    const width = above ? 1 : node.share / zoomed.share;
    const box = element("div", "box", width * pixels >= NARROWEST_LABEL_PIXELS ? flameLabel(node) : "");
    box.style.left = `${above ? 0 : 100 * (node.left - zoomed.left) / zoomed.share}%`;
    box.style.width = `${100 * width}%`;
    box.style.setProperty("--depth", String(node.depth));
    box.classList.toggle("above", above);
    box.classList.toggle("blank", !node.procedure);
    return box;
}

/**
 * The zoomed node's callers, and all below it that is wide enough to see.
 * @param {FlameNode} zoomed
 * @param {number} pixels
 */
function visibleFlameNodes(zoomed, pixels) {
    const narrowest = zoomed.share * NARROWEST_BOX_PIXELS / pixels;
    const nodes = flameLineage(zoomed);
    for (let i = nodes.length - 1; i < nodes.length; i++)
        nodes.push(...nodes[i].children.filter(child => child.share >= narrowest));
    return nodes;
}

/**
 * @param {LoadedView} view
 * @param {Place} place
 * @param {Set<number> | null} matches
 */
function showFlame(view, place, matches) {
    const root = flameTree(place.inverted ? view.inverted : view.flame);
    const zoomed = flameNodeAt(root, place.zoom);
    const pixels = Math.max(flameCanvas.clientWidth, 1);
    const nodes = root.share > 0 ? visibleFlameNodes(zoomed, pixels) : [];
    flameBoxes.clear();
    for (const node of nodes) {
        const box = flameBox(node, zoomed, pixels);
        const entry = view.entryOf.get(node.procedure);
        setHeat(box, node.heat !== undefined ? node.heat : entry ? entry[2] : 0);
        box.classList.toggle("match", Boolean(matches && matches.has(node.procedure)));
        box.classList.toggle("selected", place.procedure > 0 && node.procedure === place.procedure);
        flameBoxes.set(node, box);
    }
    fill(flameCanvas, [...flameBoxes.values()]);
    flameCanvas.style.setProperty("--rows", String(nodes.length > 0 ? nodes[nodes.length - 1].depth + 1 : 0));
    flameCanvas.classList.toggle("searching", Boolean(matches));
    byId("flame-note").textContent = view.flameNote;
    byId("matched").textContent =
        matches ? `Matching boxes cover ${(100 * matchedWidth(root, matches)).toFixed(1)}%` : "";
    byId("invert").setAttribute("aria-pressed", String(place.inverted));
    byId("unzoom").toggleAttribute("disabled", zoomed === root);
    resetFlameCursor(zoomed);
}
