// Listeners for the whole page, installed once. They capture events before Streamlit's widgets receive them.
if (!window.hasInputGuards) {
  window.hasInputGuards = true
  const BUTTONS = ".stButton button, .stFormSubmitButton button, .stDownloadButton button"
  const TEXT_BOXES = ".stTextInput input, .stNumberInput input, .stTextArea textarea"
  let firstClickWasOnButton = false

  // A double click on a button is one click, even if a rerun has put another element under the pointer.
  const dropRepeatedClick = (event) => {
    if (event.detail > 1 && firstClickWasOnButton) {
      event.preventDefault()
      event.stopImmediatePropagation()
    } else {
      firstClickWasOnButton = Boolean(event.target.closest(BUTTONS))
    }
  }

  // Esc commits the typed text before it closes a dialog or popover. The box itself does not receive the key,
  // since a number box would clear its value. While an input method is composing, Esc belongs to it.
  const commitOnEscape = (event) => {
    if (event.key !== "Escape" || !event.target.matches(TEXT_BOXES)) return
    event.stopImmediatePropagation()
    if (event.isComposing) return
    const parent = event.target.parentElement
    event.target.blur()
    setTimeout(() => parent.dispatchEvent(new KeyboardEvent("keydown", { key: "Escape", bubbles: true })))
  }

  // A date box commits when the focus moves to another element, and ignores Enter.
  const commitDateOnEnter = (event) => {
    if (event.key !== "Enter" || !event.target.matches(".stDateInput [role=spinbutton]")) return
    event.target.closest(".stDateInput").closest("[tabindex]").focus({ preventScroll: true })
  }

  // On a phone the sidebar covers the page, and only Streamlit's own page links collapse it.
  const collapseSharedMenu = (event) => {
    if (!event.target.closest(".st-key-shared-menu button") || !matchMedia("(width < 768px)").matches) return
    setTimeout(() => document.querySelector("[data-testid=stSidebarCollapseButton] button").click())
  }

  window.addEventListener("click", dropRepeatedClick, true)
  window.addEventListener("click", collapseSharedMenu, true)
  window.addEventListener("keydown", commitOnEscape, true)
  window.addEventListener("keydown", commitDateOnEnter, true)
}
