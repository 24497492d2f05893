// The summary, and the list of all results.

const UNCORRECTED =
  "Each is a 95 % interval for that pair alone, not corrected for the many pairs that you could pick.";

function dataText({ protocol, counts }) {
  const sizes = counts.videos ? [counted(counts.videos, "video"), counted(counts.objects, "object")] : [];
  return [protocol, ...sizes].filter(Boolean).join(" · ");
}

function scoreTiles(cell) {
  const tile = ({ name, definition }, index) =>
    el("div", { class: "tile", title: definition }, el("span", {}, name), el("b", {}, scoreText(cell, index)));
  return el("div", { class: "tiles" }, cell.dataset.measures.map(tile));
}

function rowsText(cell) {
  return spaced(
    cell.rows.map(row => [link("table", { name: row.table.name }, `Table ${row.table.name}`), `: ${row.name}`]),
    "; ",
  );
}

const trainingNote = cell => cell.trainedOn && note(`Trained on ${cell.trainedOn}.`);

function bestCard(dataset) {
  const [best, second] = dataset.cells.filter(cell => cell.means[0] !== null);
  const heading = [el("h3", {}, dataset.name), note(dataText(dataset))];
  if (!best) {
    const statuses = groupBy(dataset.cells, cell => cell.status).map(([status, some]) => `${some.length} ${status}`);
    return el("article", { class: "card" }, heading, el("p", {}, `No cell has a score: ${statuses.join(", ")}.`));
  }
  const lead = second && overallEffect(best, second, leading(dataset));
  const isSoFar = dataset.cells.some(cell => cell.runs.some(run => run.status === "pending"));
  const winner = [
    el("p", { class: "best" }, faint(isSoFar ? "Best so far " : "Best "), cellLink(best), faint(` ${seedsText(best)}`)),
    note(rowsText(best)),
    trainingNote(best),
    scoreTiles(best),
    lead &&
      el(
        "p",
        { class: "lead" },
        "Its lead over ",
        cellLink(second),
        ` in ${leading(dataset)}: `,
        link("compare", { a: best.name, b: second.name }, effectText(lead)),
        lead.reason && ` (no interval: ${lead.reason})`,
      ),
  ];
  return el(
    "article",
    { class: "card" },
    heading,
    el("div", { class: "halves" }, el("div", {}, winner), el("div", {}, ranking(dataset))),
    lead && basisNotes([lead]),
  );
}

function ranking({ cells: ranked }) {
  const line = cell =>
    el(
      "tr",
      {},
      el("td", {}, cellLink(cell)),
      el("td", { class: "plot" }, scoreBar(cell.means[0])),
      el("td", { class: "number" }, scoreText(cell, 0)),
    );
  const top = ranked.filter(cell => cell.counted).slice(0, 5);
  return [wide(top.map(line)), el("p", {}, link("results", {}, `All ${counted(ranked.length, "cell")}`))];
}

function claimsSection({ caption, notes, each }) {
  const claim = ({ name, text, verdict, tally, toSettle, contrasts }) =>
    folded(
      [
        el("span", {}, el("b", {}, `${name}. `), text),
        faint(tally),
        el("span", { class: "verdict", "data-verdict": verdict }, verdict),
      ],
      toSettle !== "" && note(`To settle: ${toSettle}.`),
      formattedTable(contrasts),
      list(contrasts.notes),
    );
  const how = folded("How the claims are checked", note(caption), list(notes));
  return each.length > 0 && section("claims", "Claims", el("div", { class: "claims" }, each.map(claim)), how);
}

function measuresSection() {
  const measures = study.datasets.flatMap(dataset => dataset.measures).filter(measure => measure.definition);
  const distinct = groupBy(measures, measure => measure.name + measure.definition).map(([, some]) => some[0]);
  const terms = [
    ...distinct.map(measure => [measure.name, measure.definition]),
    ["cell", "one configuration, run once for each seed"],
    ["±", "the standard deviation over seeds"],
    ["[ , ]", "the 95 % interval of a difference"],
  ];
  const definitions = el(
    "dl",
    {},
    terms.map(([term, meaning]) => [el("dt", {}, term), el("dd", {}, meaning)]),
  );
  return section(
    "measures",
    "How to read the scores",
    definitions,
    note("Scores run from 0 to 100; higher is better."),
  );
}

function framesText() {
  const { frames, masks, side } = study.limits,
    held = sum(study.clips.map(clip => clip.frames));
  if (!held) return "This report holds no frames: no scored run had its videos at hand when it was written.";
  return (
    `This report holds ${counted(held, "frame")} of ${counted(study.clips.length, "video")}. Its cap is ` +
    `${counted(frames, "frame")} and ${counted(masks, "predicted mask")}, at most ${side} pixels a side. The hardest ` +
    "videos come first, each with its given mask, the frames around the sharpest fall in J, and those where runs " +
    "fail or disagree most."
  );
}

function summaryView() {
  const tableItem = table => el("li", {}, link("table", { name: table.name }, `Table ${table.name}. ${table.title}`));
  return [
    el("h1", {}, "Summary"),
    study.datasets.map(bestCard),
    measuresSection(),
    claimsSection(study.claims),
    study.tables.length > 0 && section("tables", "Tables", el("ul", {}, study.tables.map(tableItem))),
    section("cap", "Frames", note(framesText())),
  ];
}

function resultsTable(dataset, index, filter) {
  const [best] = dataset.cells,
    measure = leading(dataset);
  const effects = new Map(dataset.cells.map(cell => [cell, overallEffect(cell, best, measure)]));
  const behind = cell => {
    if (effects.get(cell).value === null) return "";
    return cell === best
      ? faint("best")
      : link("compare", { a: cell.name, b: best.name }, effectText(effects.get(cell)));
  };
  const columns = [
    textColumn(
      "Cell",
      cell => cell.name,
      cell => [cellLink(cell), el("div", { class: "note" }, rowsText(cell))],
    ),
    ...dataset.measures.map(({ name }, at) => ({
      heading: name,
      value: cell => cell.means[at],
      show: cell => scoreText(cell, at),
    })),
    { heading: `Δ${measure} from the best`, value: cell => effects.get(cell).value, show: behind },
    { heading: "Runs", value: cell => cell.counted, show: seedsText },
  ];
  const matches = cell => [cell.name, ...cell.rows.map(row => row.name)].join("\n").toLowerCase().includes(filter);
  return section(
    `dataset-${index}`,
    dataset.name,
    note(dataText(dataset)),
    sortableTable(`results${index}`, columns, dataset.cells.filter(matches), -2, 100),
    dataset.scored.length > 1 && note(UNCORRECTED),
    basisNotes([...effects.values()]),
  );
}

function resultsView({ filter = "" }) {
  const tables = text => study.datasets.map((dataset, index) => resultsTable(dataset, index, text.toLowerCase()));
  const holder = el("div", {}, tables(filter));
  const oninput = ({ target }) => {
    remember({ filter: target.value || undefined });
    holder.replaceChildren(...tables(target.value));
  };
  const search = el("input", {
    id: "filter",
    type: "search",
    value: filter,
    placeholder: "a cell or a row's label",
    oninput,
  });
  return [el("h1", {}, "Results"), el("div", { class: "controls" }, el("label", {}, "Find", search)), holder];
}
