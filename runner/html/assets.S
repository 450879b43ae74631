/* The style sheet and the script of every page, as C strings. */
    .macro embed name, path
    .globl \name
    .hidden \name
    .type \name, @object
\name:
    .incbin "\path"
    .byte 0
    .size \name, . - \name
    .endm

    .section .rodata
    embed ub_html_style, runner/html/html.css
    embed ub_html_script, runner/html/html.js
