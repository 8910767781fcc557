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
    const label = width * pixels >= NARROWEST_LABEL_PIXELS ? nameParts(flameLabel(node)) : [];
    const box = element("div", "box parts", ...label);
    box.style.left = `${above ? 0 : 100 * (node.left - zoomed.left) / zoomed.share}%`;
    box.style.width = `${100 * width}%`;
    box.style.setProperty("--depth", String(node.depth));
    box.classList.toggle("above", above);
    box.classList.toggle("blank", !node.procedure);
    return box;
}

/**
 * One grey box for the children that are too narrow to draw, whose gap would pass for self cost.
 * @param {FlameNode} node
 * @param {FlameNode} zoomed
 * @param {number} pixels
 */
function narrowRemainder(node, zoomed, pixels) {
    const first = node.children.findIndex(child => !flameBoxes.has(child));
    if (first < 0 || node.depth < zoomed.depth)
        return [];
    const share = node.children.slice(first).reduce((sum, child) => sum + child.share, 0);
    const box = flameBox({...node.children[first], procedure: 0, share}, zoomed, pixels);
    box.textContent = "";
    box.title = "Too narrow to draw; zoom in on the box above";
    return [box];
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
    document.body.classList.toggle("tall", place.tall);
    const pixels = Math.max(flameCanvas.clientWidth, 1);
    const nodes = root.share > 0 ? visibleFlameNodes(zoomed, pixels) : [];
    const selected = selectedProcedure(view, place);
    flameBoxes.clear();
    for (const node of nodes) {
        const box = flameBox(node, zoomed, pixels);
        setHeat(box, node.heat !== undefined ? node.heat : view.heatOf.get(node.procedure) || 0);
        box.classList.toggle("match", Boolean(matches && matches.has(node.procedure)));
        box.classList.toggle("selected", node.procedure === selected);
        flameBoxes.set(node, box);
    }
    fill(flameCanvas, [...nodes.flatMap(node => narrowRemainder(node, zoomed, pixels)), ...flameBoxes.values()]);
    const rows = nodes.reduce((most, node) => Math.max(most, node.depth + (node.children.length > 0 ? 2 : 1)), 0);
    flameCanvas.style.setProperty("--rows", String(rows));
    flameCanvas.classList.toggle("searching", Boolean(matches));
    byId("flame-note").textContent = view.flameNote;
    byId("matched").textContent =
        matches ? `Matching boxes cover ${(100 * matchedWidth(root, matches)).toFixed(1)}%` : "";
    byId("invert").setAttribute("aria-pressed", String(place.inverted));
    byId("unzoom").toggleAttribute("disabled", zoomed === root);
    byId("enlarge").setAttribute("aria-pressed", String(place.tall));
    resetFlameCursor(zoomed, selected);
}
