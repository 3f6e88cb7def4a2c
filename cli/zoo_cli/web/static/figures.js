// A measure and its interval, in words.

const FORMS = {
  share: { factor: 100, decimals: 1, unit: "%", changeUnit: " pts" },
  seen: { factor: 100, decimals: 0, unit: "%", changeUnit: " pts" },
  first_look: { factor: 0.001, decimals: 2, unit: " s", changeUnit: " s" },
  first_fixation: { factor: 1, decimals: 0, unit: "", changeUnit: "" },
};

/** `clear` says that a change is larger than the simulation's noise. */
export function figure(row, measure, isChange) {
  const { factor, decimals, unit, changeUnit } = FORMS[measure];
  const column = isChange ? `${measure}_change` : measure;
  const [value, low, high] = ["", "_low", "_high"].map((end) => row?.[column + end] ?? null);
  const digits = (number) =>
    (factor * number)
      .toLocaleString("en", {
        minimumFractionDigits: decimals,
        maximumFractionDigits: decimals,
        signDisplay: isChange ? "exceptZero" : "auto",
      })
      .replace("-", "−");
  const ranged = low !== null && high !== null;
  return {
    number: value === null ? "–" : digits(value) + (isChange ? changeUnit : unit),
    range: ranged ? [low, high].map(digits).join(isChange ? " to " : "–") : "",
    clear: isChange && ranged && (low > 0 || high < 0),
  };
}
