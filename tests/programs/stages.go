// stages SEED COUNT: calls a function that is too large to be inlined without a profile.
package main

import (
	"fmt"
	"os"
	"strconv"
)

func rotate(value uint32, bits uint) uint32 {
	return value<<bits | value>>(32-bits)
}

// It has no frame, so frame pointers would skip its caller.
func step(value uint32, kind int) uint32 {
	switch kind {
	case 0:
		return rotate(value*2654435761, 7) + 3
	case 1:
		return rotate(value, 3) ^ rotate(value, 11) ^ rotate(value, 19)
	case 2:
		return rotate(value, 5) + rotate(value, 13) + rotate(value, 23)
	}
	return value
}

func main() {
	seed, _ := strconv.Atoi(os.Args[1])
	count, _ := strconv.Atoi(os.Args[2])
	value := uint32(seed)
	for ; count > 0; count-- {
		value = step(value, 0)
	}
	fmt.Println(value)
}
