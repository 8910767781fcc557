// The flat profile: sorted by any column, narrowed by the search, and shown some rows at a time.

const FLAT_ROWS_AT_A_TIME = 200;
const NAME_COLUMN = "name";
let flatRowLimit = FLAT_ROWS_AT_A_TIME;

/**
 * Figures sort largest first and names in order. Unknown figures come last either way.
 * @param {LoadedView} view
 * @param {Place} place
 * @param {Entry[]} entries
 */
function sortFlat(view, place, entries) {
    const direction = place.reversed ? -1 : 1;
    if (place.sort === NAME_COLUMN) {
        const compare = new Intl.Collator("en").compare;
        return entries.sort((a, b) => direction * compare(nameOf(a[0]), nameOf(b[0])));
    }
    const column = view.flatColumns.findIndex(([title]) => title === place.sort);
    if (column < 0)
        return entries;
    /** @param {Entry} entry */
    const rank = entry => {
        const figure = parseFloat((entry[3] || [])[column]);
        return Number.isNaN(figure) ? -Number.MAX_VALUE : direction * figure;
    };
    return entries.sort((a, b) => rank(b) - rank(a));
}

/**
 * @param {Place} place
 * @param {Column} column
 * @param {number} position
 */
function sortingHead(place, column, position) {
    const [title] = column;
    const head = columnHead(column);
    const button = element("button", "", title);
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
 * @param {Entry} entry
 */
function flatRow(view, place, [procedure, , heat, cells]) {
    const selected = procedure === selectedProcedure(view, place);
    return element("tr", selected ? "selected" : "", ...figureCells(cells || []),
        procedureCell(view, place, procedure, heat));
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
    const entries = view.entries.filter(entry => entry[3] && (!matches || matches.has(entry[0])));
    const shown = sortFlat(view, place, entries).slice(0, flatRowLimit);
    /** @type {Column[]} */
    const columns = [...view.flatColumns, [NAME_COLUMN, "the procedure, and its index in the text report"]];
    const heads = element("tr", "", ...columns.map((column, i) => sortingHead(place, column, i)));
    const body = element("tbody", "");
    fill(body, shown.map(entry => flatRow(view, place, entry)));
    leaveOneTabStop(body);
    keepingFocus(byId("flat"), () => fill(byId("flat"), [element("thead", "", heads), body]));
    byId("flat-count").textContent = `${shown.length < entries.length ? `${shown.length} of ` : ""}` +
        `${entries.length} ${matches ? "matching " : ""}procedure${entries.length === 1 ? "" : "s"}`;
    byId("more").hidden = shown.length === entries.length;
}

function startFlat() {
    byId("more").addEventListener("click", () => {
        flatRowLimit *= 4;
        show();
    });
}
