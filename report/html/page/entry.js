// The selected procedure's entry in the call graph, with its parents and children as links.

/**
 * @param {LoadedView} view
 * @param {Place} place
 * @param {number[]} arcs
 * @param {"parents" | "children"} side
 */
function relativeRows(view, place, arcs, side) {
    const body = element("tbody", side);
    fill(body, arcs.map(index => {
        const [caller, callee, heatAsParent, heatAsChild, ...cells] = view.arcs[index];
        const [relative, heat] = side === "parents" ? [caller, heatAsParent] : [callee, heatAsChild];
        return element("tr", "", element("td", "role"), ...figureCells(cells),
            procedureCell(view, place, relative, heat));
    }));
    const first = body.querySelector(".role");
    if (first)
        first.textContent = side;
    return body;
}

/**
 * @param {LoadedView} view
 * @param {Place} place
 * @param {Entry} entry
 */
function entryTable(view, place, [procedure, mark, cells, parents, children]) {
    const heads = element("tr", "", element("td", ""), ...view.entryColumns.map(columnHead), element("th", "", "name"));
    const name = element("td", "name", nameOf(procedure), " ", element("span", "mark", mark));
    const own = element("tr", "selected", element("td", "role"), ...figureCells(cells), name);
    return element("table", "", element("thead", "", heads), relativeRows(view, place, parents, "parents"),
        element("tbody", "own", own), relativeRows(view, place, children, "children"));
}

/**
 * @param {LoadedView} view
 * @param {Entry | undefined} entry
 */
function entryNote(view, entry) {
    if (!entry)
        return "It has no cost and no calls with the switches as they are, or was too light to keep.";
    const [procedure, , , parents, , omitted] = entry;
    const spontaneous = parents.every(arc => view.arcs[arc][0] === procedure);
    return (spontaneous ? "It has no parent: it is spontaneous. " : "") +
        (omitted > 0 ? `Lighter rows pruned from this entry: ${omitted}.` : "");
}

/**
 * @param {LoadedView} view
 * @param {Place} place
 */
function showEntry(view, place) {
    const procedure = selectedProcedure(view, place);
    const entry = view.entryOf.get(procedure);
    const part = byId("entry");
    byId("entry-name").textContent = procedure ? fullNameOf(procedure) : "";
    byId("entry-place").textContent = page.procedures[procedure][2] || "";
    byId("entry-note").textContent = procedure ? entryNote(view, entry) : "";
    keepingFocus(part, () => fill(part, entry ? [entryTable(view, place, entry)] : []));
}
