#let report = json(bytes(sys.inputs.report))
#let muted(body) = text(size: 7.5pt, fill: rgb("#4b5563"), body)
#let called-out(edge, fill, body) = block(
  width: 100%, inset: (x: 8pt, y: 6pt), spacing: 5pt,
  fill: rgb(fill), stroke: (left: 2.5pt + rgb(edge)), body,
)
#let caution = called-out.with("#e69f00", "#fdf4e3")

#set document(title: report.title, date: none)
#set text(font: report.fonts, size: 8.5pt, fill: rgb("#1c2430"), lang: "en", ligatures: false)
#set page(
  paper: "a4",
  margin: (x: 16mm, top: 16mm, bottom: 20mm),
  footer: context muted[#report.footer #h(1fr) #counter(page).display("1 / 1", both: true)],
)
#show heading.where(level: 1): set text(size: 15pt)
#show heading.where(level: 2): set text(size: 10pt)
#show heading.where(level: 2): set block(above: 16pt, below: 6pt)
// A name may be wider than the page. A checksum is not, and stays in one piece.
#show regex("[^\s]{72,}"): long => long.text.clusters().chunks(8).map(part => box(part.join())).join()

= #report.title
#called-out("#0072b2", "#eef5fa", text(size: 10.5pt, report.finding))
#let count = report.warnings.len()
#if count > 0 {
  caution[Read it with the #if count == 1 [warning] else [#count warnings] after the figures.]
}
#if report.disclaimer != none { par(muted(report.disclaimer)) }
#grid(
  columns: (auto, 1fr), column-gutter: 10pt, row-gutter: 4pt,
  ..report.about.map(((name, value)) => (muted(strong(name)), muted(value))).flatten(),
)

#for (index, (title, caption)) in report.pictures.enumerate() {
  block(breakable: false, above: 16pt)[
    == #(str(index + 1) + ". " + title)
    #image(bytes(sys.inputs.at("image" + str(index))), format: "svg", width: 100%, alt: title)
    #block(above: 4pt, muted(caption))
  ]
}

#for (title, header, rows) in report.tables { block(breakable: rows.len() > 12, above: 16pt, {
  heading(level: 2, title)
  set text(size: 7.5pt)
  table(
    columns: header.len(), inset: (left: 0pt, right: 10pt, y: 3.5pt),
    stroke: (_, y) => (bottom: 0.5pt + rgb(if y == 0 { "#7a828c" } else { "#d5d9de" })),
    table.header(..header.map(strong)), ..rows.flatten(),
  )
}) }

== Warnings
#if count == 0 [There are none.]
#for (code, detail) in report.warnings { caution[#detail #muted(code)] }

== Methods
#report.methods
#for detail in report.details { par(muted(detail)) }
