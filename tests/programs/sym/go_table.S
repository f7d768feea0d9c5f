// Two functions, and a table of them in the layout of Go 1.20. `main.outer` is lines 10 and 11 of
// main.go, and its second half is line 3 of `main.inlined`, which line 11 calls.
    .text
text:
    .fill 32, 1, 0x90

    .section .gopclntab, "a"
table:
    .long 0xfffffff1
    .byte 0, 0, 1, 8
    .quad 2, 1, 0 // functions, files, and no address of the code, as from Go 1.26 on
    .quad names - table, units - table, files - table, programs - table, index - table
names:
outer_name:   .asciz "main.outer"
inlined_name: .asciz "main.inlined"
last_name:    .asciz "main.last"
units:
    .long 0
files:
    .asciz "/src/main.go"
programs: // pairs of a change, doubled and from -1, and a number of bytes
    .byte 0
file_0:      .byte 2, 16, 0
outer_lines: .byte 22, 4, 2, 4, 15, 8, 0
outer_calls: .byte 0, 8, 2, 8, 0
last_lines:  .byte 42, 16, 0
    .balign 8
index:
    .long 0, outer - index, 16, last - index, 32
outer:
    .long 0, outer_name - names, 0, 0, 0, file_0 - programs, outer_lines - programs, 3, 0, 9
    .byte 0, 0, 0, 4
    .long 0, 0, outer_calls - programs
    .long -1, -1, -1, calls - function_data
last:
    .long 16, last_name - names, 0, 0, 0, file_0 - programs, last_lines - programs, 0, 0, 19
    .byte 0, 0, 0, 0

    .section .rodata
function_data:
    .quad 0
calls:
    .long 0, inlined_name - names, 4, 2

    .data
    .quad 0, table, names
    .fill 20, 8, 0
    .quad text
    .fill 17, 8, 0
    .quad function_data

    .section .note.GNU-stack, ""
