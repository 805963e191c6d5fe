// Shows a policy's rules. A click selects a row, its checkbox enables it, and dragging it or Alt+arrow moves it.

const views = new WeakMap()

export default function ({ data, parentElement, setTriggerValue }) {
  if (!views.has(parentElement)) {
    const root = Object.assign(document.createElement("div"), { className: "pk-grid rules" })
    views.set(parentElement, { root: parentElement.appendChild(root) })
  }
  const view = views.get(parentElement)
  const { root } = view
  const listRows = () => [...root.querySelectorAll("tr[data-name]")]
  const findRow = (name) => listRows().find((row) => row.dataset.name === name)
  const getRow = (event) => event.target.closest("tr[data-name]")
  const sendEvent = (action, row, value = 0) => setTriggerValue("event", [action, row.dataset.name, value])

  if (view.html !== data.html) {
    const focusedName = root.querySelector("tr:focus-within")?.dataset.name
    root.innerHTML = view.html = data.html
    findRow(focusedName)?.focus({ preventScroll: true })
  }
  for (const row of listRows()) row.classList.toggle("selected", row.dataset.name === data.selected)

  const revealedRow = findRow(data.revealed)
  const revealedKey = `${revealedRow?.rowIndex} ${data.revealed}`
  if (revealedRow && view.revealedKey !== revealedKey) {
    // scrollIntoView would also scroll the page.
    requestAnimationFrame(() => {
      const [box, outer] = [revealedRow.getBoundingClientRect(), root.getBoundingClientRect()]
      const top = outer.top + root.querySelector("thead").offsetHeight
      root.scrollTop += Math.max(0, box.bottom - outer.bottom) + Math.min(0, box.top - top)
    })
  }
  view.revealedKey = revealedKey

  root.onclick = (event) => {
    const row = getRow(event)
    if (event.target.matches("input")) sendEvent("enable", row, Number(event.target.checked))
    else if (row) sendEvent("select", row)
  }
  root.onkeydown = (event) => {
    const row = getRow(event)
    const step = event.altKey && { ArrowUp: -1, ArrowDown: 1 }[event.key]
    if (row && step) sendEvent("move", row, listRows().indexOf(row) + step)
    else if (row && event.key === "Enter") sendEvent("select", row)
  }

  const clearDropMarker = () => root.querySelector("[data-drop]")?.removeAttribute("data-drop")
  root.ondragstart = (event) => (view.draggedRow = event.target.closest?.("tr[data-name]"))
  root.ondragover = (event) => {
    const row = getRow(event)
    if (!row || !view.draggedRow) return
    event.preventDefault()
    clearDropMarker()
    if (row !== view.draggedRow) row.dataset.drop = row.rowIndex < view.draggedRow.rowIndex ? "above" : "below"
  }
  root.ondrop = (event) => {
    event.preventDefault()
    sendEvent("move", view.draggedRow, listRows().indexOf(getRow(event)))
  }
  root.ondragend = () => {
    view.draggedRow = null
    clearDropMarker()
  }
}
