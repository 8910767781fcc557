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
        return element("tr", "", element("td", "role"), procedureCell(view, place, relative, heat),
            ...figureCells(cells));
    }));
    const nearest = body.querySelector(side === "parents" ? "tr:last-child .role" : ".role");
    if (nearest)
        nearest.textContent = side;
    return body;
}

/**
 * @param {LoadedView} view
 * @param {Place} place
 * @param {Entry} entry
 */
function entryTable(view, place, [procedure, mark, cells, parents, children]) {
    const heads = element("tr", "", element("td", ""), element("th", "", "name"), ...view.entryColumns.map(columnHead));
    const name = nameCell(element("span", "parts", ...nameParts(nameOf(procedure))), mark);
    const own = element("tr", "selected", element("td", "role"), name, ...figureCells(cells));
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
    const cycle = entry ? entry[6] : 0;
    byId("entry-cycle").textContent = nameOf(cycle);
    byId("entry-cycle").setAttribute("href", addressOf({...place, procedure: cycle}));
    byId("entry-cycle").hidden = !cycle;
    byId("entry-note").textContent = procedure ? entryNote(view, entry) : "";
    keepingFocus(part, () => fill(part, entry ? [entryTable(view, place, entry)] : []));
}
