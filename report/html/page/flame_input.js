// Pointing at the flame graph's boxes and zooming, by mouse or by keyboard.

/** @type {FlameNode | undefined} */
let flameCursor;

/** @type {FlameNode | undefined} */
let lastRevealed;

/**
 * @param {FlameNode | undefined} node
 * @param {boolean} reveal whether to scroll to it
 */
function moveFlameCursor(node, reveal) {
    const box = node && flameBoxes.get(node);
    if (!node || !box)
        return;
    flameCanvas.querySelectorAll(".cursor").forEach(old => old.classList.remove("cursor"));
    box.classList.add("cursor");
    box.title = flameDescription(node);
    byId("flame-status").textContent = box.title;
    flameCursor = node;
    if (reveal)
        box.scrollIntoView({block: "nearest"});
}

/**
 * After a redraw, the cursor goes to the widest box of the selected procedure, or else to the zoomed box.
 * A new zoom is scrolled near the top, to leave room for what it calls; a new selection just into sight.
 * @param {FlameNode} zoomed
 * @param {number} selected
 */
function resetFlameCursor(zoomed, selected) {
    const own = [...flameBoxes.keys()].filter(node => node.procedure === selected && node.depth >= zoomed.depth);
    const widest = own.reduce((best, node) => node.share > best.share ? node : best, own[0]) || zoomed;
    const box = flameBoxes.get(widest);
    const scroller = byId("flame-scroller");
    byId("flame-status").textContent = "Nothing was measured here.";
    moveFlameCursor(widest, false);
    if (box && widest !== lastRevealed) {
        const margin = 4 * box.offsetHeight;
        scroller.scrollTop = box.offsetTop - (widest === zoomed ? margin : scroller.clientHeight - margin);
    }
    lastRevealed = widest;
}

/** @param {FlameNode | undefined} node */
function zoomTo(node) {
    if (!node || (node.parent && !node.procedure))
        return;
    const zoom = flameLineage(node).slice(1).map(step => step.procedure);
    go(node.procedure ? {zoom, procedure: node.procedure} : {zoom});
}

/** @param {Event} event */
function flameNodeUnder(event) {
    for (const [node, box] of flameBoxes) {
        if (box === event.target)
            return node;
    }
    return undefined;
}

/**
 * @param {FlameNode} node
 * @param {number} step
 */
function flameNeighbour(node, step) {
    const row = [...flameBoxes.keys()].filter(other => other.depth === node.depth);
    return row[row.indexOf(node) + step];
}

/** @type {Record<string, ((node: FlameNode) => void) | undefined>} */
const flameKeys = {
    ArrowUp: node => moveFlameCursor(node.parent, true),
    ArrowDown: node => moveFlameCursor(node.children.find(child => flameBoxes.has(child)), true),
    ArrowLeft: node => moveFlameCursor(flameNeighbour(node, -1), true),
    ArrowRight: node => moveFlameCursor(flameNeighbour(node, 1), true),
    Enter: zoomTo,
};

function startFlame() {
    flameCanvas.addEventListener("mousemove", event => moveFlameCursor(flameNodeUnder(event), false));
    flameCanvas.addEventListener("click", event => zoomTo(flameNodeUnder(event)));
    byId("flame-scroller").addEventListener("keydown", event => {
        const act = flameKeys[event.key];
        if (act && flameCursor && !isBrowserShortcut(event)) {
            event.preventDefault();
            act(flameCursor);
        }
    });
    byId("invert").addEventListener("click", () => go({inverted: !currentPlace().inverted, zoom: []}));
    byId("enlarge").addEventListener("click", () => go({tall: !currentPlace().tall}));
    byId("unzoom").addEventListener("click", () => go({zoom: []}));
}
