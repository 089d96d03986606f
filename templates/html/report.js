// Filters the cases and the long lists of groups. The rest of the report works without a script.

/**
 * Returns whether `text` contains every word of `query`. `text` must be in lower case.
 * @param {string} text
 * @param {string} query
 */
function matchesQuery(text, query) {
  const words = query.toLowerCase().split(/\s+/);
  return words.every((word) => text.includes(word));
}

/**
 * @param {number} shownCount
 * @param {number} total
 */
function formatShownCount(shownCount, total) {
  return `${shownCount.toLocaleString("en")} of ${total.toLocaleString("en")} shown`;
}

/** @param {HTMLElement} filter */
function enableCaseFilter(filter) {
  const query = filter.querySelector("input");
  const [outcome, rule] = filter.querySelectorAll("select");
  const count = filter.querySelector("output");
  if (!query || !outcome || !rule || !count) return;
  const cases = Array.from(document.querySelectorAll("tbody"))
    .filter((element) => element.matches(".case"))
    .map((element) => ({
      element,
      text: Array.from(element.querySelectorAll("tr:first-child, pre, li code"), (part) => part.textContent)
        .join(" ")
        .toLowerCase(),
      outcomes: (element.dataset.outcomes ?? "").split(","),
      rules: (element.dataset.rules ?? "").split(","),
    }));

  const applyFilter = () => {
    let shownCount = 0;
    for (const { element, text, outcomes, rules } of cases) {
      const isMatch =
        matchesQuery(text, query.value) &&
        (outcome.value === "" || outcomes.includes(outcome.value)) &&
        (rule.value === "" || rules.includes(rule.value));
      element.hidden = !isMatch;
      shownCount += Number(isMatch);
    }
    count.value = formatShownCount(shownCount, cases.length);
  };

  filter.addEventListener("input", applyFilter);
  // On back navigation a browser restores the fields without an input event.
  window.addEventListener("pageshow", applyFilter);
  for (const link of document.querySelectorAll("a[data-rule]")) {
    link.addEventListener("click", () => {
      query.value = "";
      outcome.value = "";
      rule.value = link.getAttribute("data-rule") ?? "";
      applyFilter();
    });
  }
  filter.hidden = false;
  applyFilter();
}

/** @param {HTMLElement} filter */
function enableGroupFilter(filter) {
  const query = filter.querySelector("input");
  const count = filter.querySelector("output");
  const chart = filter.parentElement;
  if (!query || !count || !chart) return;
  const rows = Array.from(chart.querySelectorAll("li"), (element) => ({
    element,
    name: (element.querySelector("b")?.textContent ?? "").toLowerCase(),
  }));
  query.addEventListener("input", () => {
    let shownCount = 0;
    for (const { element, name } of rows) {
      const isMatch = matchesQuery(name, query.value);
      element.hidden = !isMatch;
      shownCount += Number(isMatch);
    }
    for (const overflow of chart.querySelectorAll("details")) overflow.open = query.value !== "";
    count.value = query.value === "" ? "" : formatShownCount(shownCount, rows.length);
  });
  filter.hidden = false;
}

for (const filter of document.querySelectorAll("div[role=search]")) {
  if (!(filter instanceof HTMLElement)) continue;
  if (filter.id === "filter") enableCaseFilter(filter);
  else enableGroupFilter(filter);
}
