# awk -f same_table.awk [-v lossy=1] [-v warned=1] [-v ignored=REGEX] EXPECTED ACTUAL
# Compares two tsv reports by their keys, and prints each difference. A lossy route may lack notes
# and columns, and if it has warned, values and rows. `ignored` names notes and columns. Of the
# warnings, only those of losses and slices are compared.
function near(a, b) {
    return a == b || (a ~ /^-?[0-9]*\.[0-9]/ && b != "" && (a - b) ^ 2 <= 1e-18 * a * a)
}
function differs(what, expected, actual) {
    printf "%s: '%s', not '%s'\n", what, actual, expected
    status = 1
}
# A route may leave runs in more groups than another, so groups that are alike are added up.
function add_group(text,    items, count, i, traits, amounts, name) {
    count = split(text, items, " ")
    for (i = 1; i <= count; i++) {
        if (items[i] ~ /^(runs|elapsed_ns|loss)=/) {
            match(items[i], /[0-9]+$/)
            amounts[substr(items[i], 1, RSTART - 1)] = substr(items[i], RSTART)
        } else if (items[i] !~ /^tag=#slice=/ && (items[i] !~ /^event=/ || "events" !~ ignored)) {
            traits = traits " " items[i]
        }
    }
    for (name in amounts)
        notes[file, name traits] += amounts[name]
}
BEGIN { FS = "\t" }
FNR == 1 { width[++file] = NF; for (i = 1; i <= NF; i++) names[file, i] = $i; next }
/^#/ {
    name = substr($0, 3, index($0, ": ") - 3)
    if (file == 1 && name == "key_columns") keys = split($0, unused, ",")
    text = substr($0, length(name) + 5)
    if (name ~ /^run_group/) add_group(text)
    else if (name == "warning") { if (text ~ /totals are too low|within --time|overlap/) notes[file, text] = "said" }
    else if (name !~ ignored) notes[file, name] = text
    next
}
{ lines[file, ++count[file]] = $0 }
END {
    for (file = 1; file <= 2; file++) {
        for (line = 1; line <= count[file]; line++) {
            split(lines[file, line], cells)
            row = ""
            for (i = 1; i <= keys; i++) row = row cells[i] "|"
            if (seen[file, row]++) differs(row, "one row", "several")
            for (i = keys + 1; i <= width[file]; i++)
                if (names[file, i] !~ ignored) {
                    values[file, row names[file, i]] = cells[i] ""
                    places[row names[file, i]]
                }
        }
    }
    for (place in places)
        if (!near(values[1, place], values[2, place]) && !(lossy && warned && values[2, place] == ""))
            differs(place, values[1, place], values[2, place])
    for (pair in notes) {
        name = substr(pair, 3)
        if (!lossy) noted[name]
    }
    for (name in noted)
        if (notes[1, name] != notes[2, name] && (notes[1, name] notes[2, name]) != "0")
            differs("# " name, notes[1, name], notes[2, name])
    exit status
}
