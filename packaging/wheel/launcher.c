// The wheel's cli/main.cpp. It shares the Python module's libsextant, which halves the size of our code.

int sextant_main(int argc, char** argv);

int main(int argc, char** argv) {
    return sextant_main(argc, argv);
}
