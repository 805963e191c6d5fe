// A slider with precomputed figures for each position, which are shown while it is dragged.

export default function ({ data, parentElement, setTriggerValue }) {
  let root = parentElement.querySelector(".threshold")
  if (!root) {
    root = parentElement.appendChild(Object.assign(document.createElement("div"), { className: "threshold" }))
    root.innerHTML = '<label><output></output><input type="range" min="0"></label><dl></dl>'
  }
  const [input, title, list] = ["input", "output", "dl"].map((selector) => root.querySelector(selector))
  const createElement = (tag, textContent) => Object.assign(document.createElement(tag), { textContent })

  const renderFigures = () => {
    const index = input.valueAsNumber
    title.textContent = input.ariaValueText = data.titles[index]
    list.replaceChildren(
      ...data.figures.flatMap(([label, texts]) => [createElement("dt", label), createElement("dd", texts[index])]),
    )
  }

  input.max = data.values.length - 1
  // The response to an earlier move must not interrupt a drag.
  if (!input.matches(":active")) input.value = data.index
  input.oninput = renderFigures
  input.onchange = () => setTriggerValue("event", [data.values[input.valueAsNumber]])
  renderFigures()
}
