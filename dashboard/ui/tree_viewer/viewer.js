// Shows HTML from Python and reports clicks. A diagram also gets zoom, pan, fit, fold handles and picture downloads.

const SVG = "http://www.w3.org/2000/svg"
const MAX_FIT_SCALE = 1.3
const MIN_FIT_SCALE = 0.92 // keeps the initial view legible; the Fit button has no minimum
const CHILD_COLUMN_WIDTH = 215 // a box and its edge, before scaling
const MAX_IMAGE_SIDE = 16000
const views = new WeakMap()

export default function ({ data, parentElement, setTriggerValue }) {
  let view = views.get(parentElement)
  if (!view) {
    view = { root: parentElement.appendChild(document.createElement("div")) }
    views.set(parentElement, view)
  }
  const { root } = view
  if (view.html !== data.html) {
    const scrollTop = view.scene === data.scene ? root.querySelector(".scroll")?.scrollTop : 0
    const anchor = view.scene === data.scene ? view.anchor : null
    view.observer?.disconnect()
    root.innerHTML = view.html = data.html
    view.scene = data.scene
    view.anchor = view.revealSelection = null
    root.querySelector(".scroll")?.scrollTo(0, scrollTop ?? 0)
    if (data.boxes) setUpDiagram(view, data, anchor)
  }
  selectNode(view, data.selected)

  const handleClick = (event) => {
    const target = event.target.closest("[data-action]")
    if (!target || view.dragged) return
    const { action, id } = target.dataset
    if (action === "pick") selectNode(view, id)
    if (action === "fold") view.anchor = { id, box: target.getBoundingClientRect(), scale: view.scale }
    setTriggerValue("click", { action, id })
  }
  root.onclick = handleClick
  root.onkeydown = (event) => event.key === "Enter" && handleClick(event)
  return () => view.observer?.disconnect()
}

function selectNode(view, id) {
  for (const element of view.root.querySelectorAll('[data-action="pick"]')) {
    element.classList.toggle("selected", element.dataset.id === String(id))
  }
  if (view.selected !== String(id)) {
    view.selected = String(id)
    view.revealSelection?.()
  }
}

function appendSvgElement(parent, tag, attributes, text) {
  const element = parent.appendChild(document.createElementNS(SVG, tag))
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value)
  if (text) element.textContent = text
  return element
}

function setUpDiagram(view, data, anchor) {
  const stage = view.root.querySelector(".stage")
  const svg = stage.querySelector("svg")
  for (const title of svg.querySelectorAll("title")) title.remove()
  const svgSource = new XMLSerializer().serializeToString(svg)
  const { width, height } = svg.viewBox.baseVal
  svg.setAttribute("width", width)
  svg.setAttribute("height", height)

  data.boxes.forEach(({ node, title, handle }, index) => {
    const box = svg.querySelector(`#box${index}`)
    appendSvgElement(box, "title", {}, title)
    if (node === null) return
    Object.assign(box.dataset, { action: "pick", id: node })
    box.setAttribute("tabindex", 0)
    if (!handle) return
    const outline = box.getBBox()
    const transform = `translate(${outline.x + outline.width} ${outline.y + outline.height / 2})`
    const button = appendSvgElement(box.parentNode, "g", { class: "handle", transform, tabindex: 0 })
    Object.assign(button.dataset, { action: "fold", id: node })
    appendSvgElement(button, "circle", { r: 8 })
    appendSvgElement(button, "text", { y: 4.5 }, handle)
  })

  let autoFit = !anchor
  const setTransform = (x, y, scale = view.scale) => {
    Object.assign(view, { x, y, scale })
    svg.style.transform = `translate(${x}px, ${y}px) scale(${scale})`
  }
  const getRelativeBox = (element) => {
    const [inner, outer] = [element.getBoundingClientRect(), stage.getBoundingClientRect()]
    return { left: inner.left - outer.left, top: inner.top - outer.top, width: inner.width, height: inner.height }
  }
  const fitToStage = (minScale) => {
    const { clientWidth: stageWidth, clientHeight: stageHeight } = stage
    const scale = Math.max(minScale, Math.min(MAX_FIT_SCALE, stageWidth / width, stageHeight / height))
    setTransform(Math.max(0, (stageWidth - width * scale) / 2), (stageHeight - height * scale) / 2, scale)
    if (height * scale <= stageHeight + 1) return
    const top = getRelativeBox(svg.querySelector("#box0"))
    setTransform(view.x, Math.min(0, Math.max(stageHeight - height * scale, view.y + stageHeight / 2 - top.top - top.height / 2)))
  }
  const zoomBy = (factor, x = stage.clientWidth / 2, y = stage.clientHeight / 2) => {
    const change = Math.min(4, Math.max(0.02, view.scale * factor)) / view.scale
    autoFit = false
    setTransform(x - (x - view.x) * change, y - (y - view.y) * change, view.scale * change)
  }
  view.revealSelection = () => {
    const selected = svg.querySelector(".selected")
    if (!selected) return
    const box = getRelativeBox(selected)
    const getRevealOffset = (start, size, limit) => Math.max(0, 12 - start) + Math.min(0, limit - 12 - start - size)
    const childrenWidth = svg.querySelector(`.handle[data-id="${selected.dataset.id}"]`) ? CHILD_COLUMN_WIDTH * view.scale : 0
    const revealedWidth = Math.min(box.width + childrenWidth, stage.clientWidth - 24)
    setTransform(view.x + getRevealOffset(box.left, revealedWidth, stage.clientWidth), view.y + getRevealOffset(box.top, box.height, stage.clientHeight))
  }

  // After folding, the handle stays under the pointer.
  const handle = anchor && svg.querySelector(`.handle[data-id="${anchor.id}"]`)
  if (handle) {
    setTransform(0, 0, anchor.scale)
    const handleBox = handle.getBoundingClientRect()
    setTransform(Math.min(anchor.box.left, stage.getBoundingClientRect().right - 230 * anchor.scale) - handleBox.left, anchor.box.top - handleBox.top)
  } else {
    fitToStage(MIN_FIT_SCALE)
  }
  const getStageSize = () => `${stage.clientWidth}x${stage.clientHeight}`
  let stageSize = handle ? getStageSize() : null
  view.observer = new ResizeObserver(() => {
    if (stageSize === getStageSize()) return
    stageSize = getStageSize()
    if (autoFit) fitToStage(MIN_FIT_SCALE)
    view.revealSelection()
  })
  view.observer.observe(stage)

  stage.onwheel = (event) => {
    if (!event.ctrlKey && !event.metaKey) return // a plain wheel scrolls the page
    event.preventDefault()
    const outer = stage.getBoundingClientRect()
    zoomBy(Math.exp(-event.deltaY / 400), event.clientX - outer.left, event.clientY - outer.top)
  }
  stage.onpointerdown = (press) => {
    const start = { x: view.x, y: view.y }
    stage.onpointermove = (event) => {
      const [dx, dy] = [event.clientX - press.clientX, event.clientY - press.clientY]
      if (!event.buttons || (!view.dragged && Math.hypot(dx, dy) < 4)) return
      stage.setPointerCapture(event.pointerId)
      view.dragged = true
      autoFit = false
      setTransform(start.x + dx, start.y + dy)
    }
  }
  stage.onpointerup = stage.onpointercancel = () => {
    stage.onpointermove = null
    setTimeout(() => (view.dragged = false))
  }

  const createSvgUrl = () => URL.createObjectURL(new Blob([svgSource], { type: "image/svg+xml" }))
  const tools = {
    in: () => zoomBy(1.3),
    out: () => zoomBy(1 / 1.3),
    fit: () => fitToStage(0),
    svg: () => downloadFile(createSvgUrl(), `${data.file}.svg`),
    png: async () => downloadFile(await rasteriseSvg(createSvgUrl(), width, height), `${data.file}.png`),
  }
  for (const button of view.root.querySelectorAll("[data-tool]")) button.onclick = tools[button.dataset.tool]
}

// The browser draws the PNG, since it has the fonts for the user's language.
async function rasteriseSvg(url, width, height) {
  const image = Object.assign(new Image(), { src: url })
  await image.decode()
  const scale = Math.min(3, MAX_IMAGE_SIDE / Math.max(width, height))
  const canvas = new OffscreenCanvas(width * scale, height * scale)
  const context = Object.assign(canvas.getContext("2d"), { fillStyle: "white" })
  context.fillRect(0, 0, canvas.width, canvas.height)
  context.drawImage(image, 0, 0, canvas.width, canvas.height)
  return URL.createObjectURL(await canvas.convertToBlob())
}

function downloadFile(url, name) {
  Object.assign(document.createElement("a"), { href: url, download: name }).click()
}
