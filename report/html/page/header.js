// The switches, and the lines that say how far to trust the figures.

const metricSwitch = /** @type {HTMLSelectElement} */ (byId("metric"));
const scopeSwitch = /** @type {HTMLSelectElement} */ (byId("scope"));

/**
 * @param {string} id
 * @param {string[]} lines
 */
function showLines(id, lines) {
    fill(byId(id), lines.map(line => element("li", "", line)));
}

/**
 * @param {LoadedView} view
 * @param {Place} place
 */
function showHeader(view, place) {
    metricSwitch.selectedIndex = place.metric;
    scopeSwitch.selectedIndex = place.scope;
    if (searchField.value !== place.search)
        searchField.value = place.search;
    byId("total").textContent = `${view.total} ${view.unit}`;
    showLines("trust", view.trust);
    showLines("warnings", view.warnings);
    showLines("omissions", view.omissions.length > 0 ? [`pruned from this page: ${view.omissions.join("; ")}`] : []);
}

function toggleTheme() {
    document.documentElement.classList.toggle("other-theme");
}

function startHeader() {
    byId("title").textContent = document.title;
    fill(metricSwitch, page.metrics.map(name => new Option(name)));
    fill(scopeSwitch, page.scopes.map(name => new Option(name)));
    byId("scope-label").textContent = page.scopeLabel;
    byId("scope-switch").hidden = page.scopes.length < 2;
    metricSwitch.addEventListener("change", () => go({metric: metricSwitch.selectedIndex}));
    scopeSwitch.addEventListener("change", () => go({scope: scopeSwitch.selectedIndex}));
    byId("theme").addEventListener("click", toggleTheme);
    byId("legend").textContent = page.compares ? "Red grew, blue shrank." : "Redder procedures cost more themselves.";
    if (page.compares)
        byId("flat-title").textContent = "Changes";
    document.body.classList.toggle("compares", page.compares);
}
