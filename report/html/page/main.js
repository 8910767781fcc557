// Draws the whole page from the address. The build joins the scripts into one, with this one last.

let shownSubject = "";

/**
 * The entry and the source share their room, so they are scrolled only when both are there.
 * @param {LoadedView} view
 * @param {Place} place
 */
function showDetails(view, place) {
    const subject = [place.metric, place.scope, selectedProcedure(view, place)].join();
    showEntry(view, place);
    if (subject === shownSubject)
        return;
    shownSubject = subject;
    showSource(view, place);
    scrollToMiddle(byId("entry"), ".own");
    scrollToMiddle(byId("source"), ".hottest");
}

function show() {
    const place = currentPlace();
    const view = viewAt(place);
    const matches = matchingProcedures(place.search);
    showHeader(view, place);
    showFlame(view, place, matches);
    showFlat(view, place, matches);
    showDetails(view, place);
    document.body.dataset.shown = location.hash;
}

startHeader();
startSearch();
startFlame();
startFlat();
startKeys();
addEventListener("hashchange", show);
addEventListener("resize", show);
show();
