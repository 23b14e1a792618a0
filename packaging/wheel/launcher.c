// The wheel's `sextant`. It shares the Python module's libsextant, which halves the size of our code.

typedef void Hook(int argc, char** argv, char** environment);

Hook sextant_before_libraries;
int sextant_main(int argc, char** argv);

// glibc calls this before the libraries' constructors, which `sextant record` has no need of.
__attribute__((section(".preinit_array"), used)) static Hook* const before_libraries = sextant_before_libraries;

int main(int argc, char** argv) {
    return sextant_main(argc, argv);
}
