// A report holds its one page.

show(JSON.parse(document.getElementById("page").textContent));
