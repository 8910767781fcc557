// The selected procedure's source, with the cost of each line.

/**
 * @param {Column[]} columns
 * @param {SourceRow} row
 */
function sourceRow(columns, [line, text, heat = 0, callees = 0, ...cells]) {
    if (typeof line === "string") {
        const remark = element("td", line, page.texts[text]);
        remark.colSpan = columns.length + 2;
        return element("tr", "", remark);
    }
    const code = element("td", "code", page.texts[text]);
    if (page.texts[callees])
        code.append(element("span", "mark", `  \u2192 ${page.texts[callees]}`));
    setHeat(code, heat);
    return element("tr", heat === FULL_HEAT ? "hottest" : "", ...figureCells(columns.map((_, i) => cells[i] || "")),
        element("td", "figure mark", line ? String(line) : ""), code);
}

/**
 * @param {Column[]} columns
 * @param {SourceRow[]} rows
 */
function sourceTable(columns, rows) {
    const heads = element("tr", "", ...columns.map(columnHead), columnHead(["line", ""]), element("td", ""));
    const body = element("tbody", "");
    fill(body, rows.map(row => sourceRow(columns, row)));
    return element("table", "", element("thead", "", heads), body);
}

/**
 * @param {LoadedView} view
 * @param {Place} place
 */
function showSource(view, place) {
    const source = view.sources[selectedProcedure(view, place)];
    const warning = source && source.find(([kind]) => kind === "warning");
    byId("source-note").textContent = source ? "" : "None here: its lines are not known, or it was too light to keep.";
    byId("source-warning").textContent = warning ? page.texts[warning[1]] : "";
    fill(byId("source"), source ? [sourceTable(view.sourceColumns, source.filter(row => row !== warning))] : []);
}
