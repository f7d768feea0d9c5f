// The program of scale-sim: functions f0 to f19999, each a lone return. It is never run.
        .text
        .macro  function
        .balign 16
        .type   f\@, %function
f\@:    ret
        .size   f\@, . - f\@
        .endm

        .rept   20000
        function
        .endr
