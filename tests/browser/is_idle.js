() => {
  // Returns whether every requested script run has finished and is rendered.
  // The page shows no state between a request and the start of its run, so this follows the WebSocket's messages.
  const SETTLE_MILLISECONDS = 250 // covers a widget's debounce, and the rendering of the last message
  const MAX_EARLIER_POLLS = 3
  // Field numbers and enum values of Streamlit's protocol buffers.
  const RERUN_SCRIPT = 11, FRAGMENT_ID = 5, IS_AUTO_RERUN = 6, NEW_SESSION = 4, SCRIPT_FINISHED = 6
  const FINISHED_EARLY_FOR_RERUN = 2, FINISHED_FRAGMENT_RUN = 3

  // Returns the message's fields by number. The messages read here hold only varints and byte strings.
  const decodeFields = (bytes) => {
    const fields = new Map()
    let offset = 0
    const readVarint = () => {
      let value = 0
      for (let scale = 1; ; scale *= 128) {
        value += (bytes[offset] & 127) * scale
        if (!(bytes[offset++] & 128)) return value
      }
    }
    while (offset < bytes.length) {
      const tag = readVarint(), value = readVarint()
      fields.set(tag >> 3, tag & 7 ? bytes.subarray(offset, (offset += value)) : value)
    }
    return fields
  }

  const trackResponse = ({ data }) => {
    const fields = decodeFields(new Uint8Array(data)), request = window.pendingRerun
    if (!request) return
    request.hasStarted ||= fields.has(NEW_SESSION)
    const status = fields.get(SCRIPT_FINISHED) ?? FINISHED_EARLY_FOR_RERUN
    // A poll that arrives as a full run ends can make the server drop that run's last message. Polls wait for a full
    // run, so one that several have followed is over.
    const isOtherRun = status === FINISHED_FRAGMENT_RUN && !request.isFragment && ++request.pollCount <= MAX_EARLIER_POLLS
    if (request.hasStarted && status !== FINISHED_EARLY_FOR_RERUN && !isOtherRun) window.pendingRerun = null
  }

  if (window.pendingRerun === undefined) {
    window.pendingRerun = null
    const send = WebSocket.prototype.send
    WebSocket.prototype.send = function (message) {
      const rerun = decodeFields(new Uint8Array(message)).get(RERUN_SCRIPT)
      const fields = rerun && decodeFields(rerun)
      if (fields && !fields.get(IS_AUTO_RERUN)) {
        window.pendingRerun = { socket: this, isFragment: Boolean(fields.get(FRAGMENT_ID)?.length), hasStarted: false, pollCount: 0 }
        this.addEventListener("message", (window.responseListener ??= trackResponse))
      }
      send.call(this, message)
    }
  }

  const state = document.querySelector("[data-testid=stApp]")?.dataset
  const isBusy =
    window.pendingRerun?.socket.readyState === WebSocket.OPEN ||
    state?.testScriptState !== "notRunning" ||
    state.testConnectionState !== "CONNECTED" ||
    document.querySelector("[data-stale=true], [data-testid=stSkeleton], [data-testid=stAppSkeleton]")
  if (isBusy || !window.idleSince) window.idleSince = performance.now()
  return performance.now() - window.idleSince > SETTLE_MILLISECONDS
}
