// The reader's place lives in the address, so that Back, Forward and a copied link all keep it.

/**
 * @typedef {object} Place
 * @property {number} metric
 * @property {number} scope
 * @property {number} procedure the selected one, or 0
 * @property {number[]} zoom the procedures from the flame graph's root to the box that fills it
 * @property {boolean} inverted
 * @property {boolean} tall whether the flame graph shows all its rows at once
 * @property {string} search
 * @property {string} sort the title of a column of the flat profile, or ""
 * @property {boolean} reversed
 */

/** @returns {Place} */
function currentPlace() {
    const query = new URLSearchParams(location.hash.slice(1));
    const procedure = Number(query.get("procedure"));
    return {
        metric: Math.max(0, page.metrics.indexOf(query.get("metric") || "")),
        scope: Math.max(0, page.scopes.indexOf(query.get("scope") || "")),
        procedure: page.procedures[procedure] ? procedure : 0,
        zoom: (query.get("zoom") || "").split(".").filter(Boolean).map(Number),
        inverted: query.has("inverted"),
        tall: query.has("tall"),
        search: query.get("search") || "",
        sort: query.get("sort") || "",
        reversed: query.has("reversed"),
    };
}

/** @param {Place} place */
function addressOf(place) {
    const fields = {
        metric: page.metrics[place.metric],
        scope: place.scope && page.scopes[place.scope],
        procedure: place.procedure,
        zoom: place.zoom.join("."),
        inverted: Number(place.inverted),
        tall: Number(place.tall),
        search: place.search,
        sort: place.sort,
        reversed: Number(place.reversed),
    };
    const given = Object.entries(fields).filter(([, value]) => value);
    return `#${new URLSearchParams(given.map(([name, value]) => [name, String(value)]))}`;
}

/** @param {Partial<Place>} changes */
function go(changes) {
    location.hash = addressOf({...currentPlace(), ...changes});
}

/**
 * Like go, but Back skips it.
 * @param {Partial<Place>} changes
 */
function amend(changes) {
    location.replace(addressOf({...currentPlace(), ...changes}));
}
