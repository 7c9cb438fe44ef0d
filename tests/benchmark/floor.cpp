// floor ROOT LIST: opens, reads and closes each file in LIST below ROOT, and does nothing else.
#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cstring>

int main(int argc, char** argv) {
    static std::array<char, 1 << 23> list;  // Each path ends in a NUL.
    std::array<char, 4096> page;
    if (argc != 3) return 2;
    const int root = ::open(argv[1], O_PATH);
    if (::read(::open(argv[2], O_RDONLY), list.data(), list.size() - 1) <= 0) return 2;
    for (const char* path = list.data(); *path != '\0'; path += std::strlen(path) + 1) {
        const int fd = ::openat(root, path, O_RDONLY);
        if (::read(fd, page.data(), page.size()) < 0) return 1;
        ::close(fd);
    }
}
