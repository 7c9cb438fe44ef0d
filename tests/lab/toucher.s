# A multiboot guest without any driver. It writes to each page of its memory from 2 MiB up, and halts.
        .code32
        .globl _start
        .long 0x1badb002, 2, -0x1badb004    # The header, which asks for the size of the memory.
_start: mov 8(%ebx), %ecx                   # The KiB above the first MiB.
        shl $10, %ecx
        add $0x100000, %ecx
        mov $0x200000, %eax
touch:  mov %eax, (%eax)
        add $0x1000, %eax
        cmp %ecx, %eax
        jb touch
done:   hlt
        jmp done
