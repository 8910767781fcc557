// The flat profile: sorted by any column, narrowed by the search, and shown some rows at a time.

const FLAT_ROWS_AT_A_TIME = 200;
const NAME_COLUMN = "name";
let flatRowLimit = FLAT_ROWS_AT_A_TIME;

/**
 * Figures sort largest first and names in order. Unknown figures come last either way.
 * @param {LoadedView} view
 * @param {Place} place
 * @param {FlatRow[]} rows
 */
function sortFlat(view, place, rows) {
    const compare = new Intl.Collator("en").compare;
    const direction = place.reversed ? -1 : 1;
    if (place.sort === NAME_COLUMN)
        return rows.sort((a, b) => direction * compare(nameOf(a[0]), nameOf(b[0])));
    const column = view.flatColumns.findIndex(([title]) => title === place.sort);
    if (column < 0)
        return rows;
    /** @param {FlatRow} row */
    const rank = ([, , ...cells]) => {
        const figure = parseFloat(cells[column]);
        return Number.isNaN(figure) ? -Number.MAX_VALUE : direction * figure;
    };
    return rows.sort((a, b) =>
        rank(b) - rank(a) || direction * compare(String(a[column + 2]), String(b[column + 2])));
}

/**
 * @param {Place} place
 * @param {Column} column
 * @param {number} position
 */
function sortingHead(place, column, position) {
    const [title] = column;
    const head = columnHead(column);
    const button = element("button", "", ...head.childNodes);
    const sorted = place.sort === title;
    button.dataset.focusKey = `column-${position}`;
    button.addEventListener("click", () => go({sort: title, reversed: sorted && !place.reversed}));
    head.replaceChildren(button);
    if (sorted)
        head.setAttribute("aria-sort", place.reversed === (title === NAME_COLUMN) ? "descending" : "ascending");
    if (title === NAME_COLUMN)
        head.className = "";
    return head;
}

/**
 * @param {LoadedView} view
 * @param {Place} place
 * @param {FlatRow} row
 */
function flatRow(view, place, [procedure, heat, ...cells]) {
    const selected = procedure === selectedProcedure(view, place);
    return element("tr", selected ? "selected" : "", procedureCell(view, place, procedure, heat),
        ...figureCells(cells));
}

/**
 * Tab stops at one row only; the arrow keys reach the others.
 * @param {HTMLElement} body
 */
function leaveOneTabStop(body) {
    const stop = body.querySelector(".selected a") || body.querySelector("a");
    body.querySelectorAll("a").forEach(link => {
        link.tabIndex = link === stop ? 0 : -1;
    });
}

/**
 * @param {LoadedView} view
 * @param {Place} place
 * @param {Set<number> | null} matches
 */
function showFlat(view, place, matches) {
    const rows = view.flat.filter(([procedure]) => !matches || matches.has(procedure));
    const shown = sortFlat(view, place, rows).slice(0, flatRowLimit);
    /** @type {Column[]} */
    const columns = [[NAME_COLUMN, "the procedure, and its index in the text report"], ...view.flatColumns];
    const heads = element("tr", "", ...columns.map((column, i) => sortingHead(place, column, i)));
    const body = element("tbody", "");
    fill(body, shown.map(row => flatRow(view, place, row)));
    leaveOneTabStop(body);
    keepingFocus(byId("flat"), () => fill(byId("flat"), [element("thead", "", heads), body]));
    byId("flat-count").textContent = `${shown.length < rows.length ? `${shown.length} of ` : ""}` +
        `${rows.length} ${matches ? "matching " : ""}procedure${rows.length === 1 ? "" : "s"}`;
    byId("more").hidden = shown.length === rows.length;
}

function startFlat() {
    byId("more").addEventListener("click", () => {
        flatRowLimit *= 4;
        show();
    });
}
