// Records, by the browser's clock, the last input, the first frame with a progress bar, and the first complete frame.
// `window.pendingRerun` comes from tests/browser/is_idle.js. It leaves out the script runs that a timer starts.
const times = (window.stopwatch = {})
for (const type of ["pointerup", "keydown", "input", "change"]) {
  addEventListener(type, () => (times.input = performance.now()), true)
}
new MutationObserver(() => (times.mutation = performance.now())).observe(document, { subtree: true, childList: true })

let isAwaited = false
function recordFrame() {
  const now = performance.now()
  isAwaited ||= Boolean(window.pendingRerun)
  if (isAwaited) {
    if (!(times.progress > times.input) && document.querySelector("[data-testid=stMain] [role=progressbar], [role=dialog] [role=progressbar]")) {
      times.progress = now
    }
    isAwaited =
      Boolean(window.pendingRerun) ||
      document.querySelector("[data-testid=stApp]").dataset.testScriptState !== "notRunning" ||
      document.querySelector("[data-stale=true], [data-testid=stSkeleton], [data-testid=stPlotlyChart]:not(:has(.main-svg))") !== null
    if (!isAwaited) times.complete = now
  }
  times.isAwaited = isAwaited
  requestAnimationFrame(recordFrame)
}
requestAnimationFrame(recordFrame)
