# shellcheck shell=bash
# Reads charts back as a reader would: by holding what is drawn against the ticks of the axes.

# drawn CLASS FILE [PANEL]: a line for each path of that class in a panel of an SVG chart, with its
# vertices as X,Y to two significant digits. Along an axis of names, 0 is the first name. Of an
# error bar it gives the two ends.
drawn() {
    awk -v class="$1" -v wanted="${3:-1}" '
        function attribute(name) {
            match($0, " " name "=\"[^\"]*")
            return substr($0, RSTART + length(name) + 3, RLENGTH - length(name) - 3)
        }
        function content(    text) {
            text = $0
            gsub(/<[^>]*>/, "", text)
            sub(/^−/, "-", text)
            return text
        }
        function read(axis, position,    last, share, low, high, value) {
            last = ticks[axis] - 1
            share = (position - place[axis, 0]) / (place[axis, last] - place[axis, 0])
            low = number[axis, 0]
            high = number[axis, last]
            value = is_log[axis] ? low * exp(share * log(high / low)) : low + share * (high - low)
            return sprintf("%.2g", !is_log[axis] && (value / (high - low)) ^ 2 < 1e-6 ? 0 : value) + 0
        }
        /<g class="panel"/ { panel++; is_inside = panel == wanted }
        /<\/g>/ { is_inside = 0 }
        !is_inside { next }
        /class="[xy]"/ {
            axis = attribute("class")
            text = content()
            tick = ticks[axis]++
            place[axis, tick] = axis == "x" ? attribute("x") : attribute("y") - 2.5
            factor = text ~ /k$/ ? 1e3 : text ~ /M$/ ? 1e6 : 1
            number[axis, tick] = text ~ /^-?[0-9]/ ? text * factor : tick
        }
        /class="[xy]-title".*log scale/ { is_log[substr(attribute("class"), 1, 1)] = 1 }
        index($0, "<path class=\"" class "\"") {
            path = attribute("d")
            sub(/ [MZ].*/, "", path)
            gsub(/[ML]/, "", path)
            count = split(path, at, " ")
            for (i = 1; i < count; i += 2)
                printf "%s,%s%s", read("x", at[i]), read("y", at[i + 1]), i + 1 < count ? " " : "\n"
        }' "$2"
}

# boxes FILE [PANEL]: the bars, each as two opposite corners, with | between them.
boxes() {
    drawn area "$@" | cut -d ' ' -f 1,3 | paste -sd '|'
}

# texts CLASS FILE: those of a class, with | between them.
texts() {
    sed -n "s|<text.* class=\"$1\"[^>]*>\(.*\)</text>|\1|p" "$2" | paste -sd '|'
}

# marks FILE: the commands that draw in a pgfplots figure, one to a line.
marks() {
    tr -d '\n' <"$1" | grep -oE '\\(addplot|draw|node|path\[series)[^;]*(\}\][^;]*)?;' |
        sed -E 's/ +/ /g; s/\{ /{/'
}
