const box = document.getElementById("find");
if (box) {
  const lines = [...document.querySelectorAll(".line")].map((line) => [
    line,
    [...line.querySelectorAll(".name, q")].map((part) => part.textContent).join(" ").toLowerCase(),
  ]);
  const filter = () => {
    const words = box.value.toLowerCase().split(/\s+/);
    for (const [line, text] of lines) line.hidden = !words.every((word) => text.includes(word));
    document.getElementById("none").hidden = lines.some(([line]) => line.offsetParent);
  };
  box.hidden = false;
  box.parentElement.addEventListener("input", filter);
}
