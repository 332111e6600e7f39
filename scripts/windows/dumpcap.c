// Stands in for Wireshark's dumpcap.exe, since Wine has no Npcap. It notes its command line, and until it is ended it
// passes on what a dumpcap on Linux writes to C:\live.pcapng.
#include <stdio.h>
#include <windows.h>

int main(void) {
    FILE *note = fopen("C:\\dumpcap.txt", "w");
    fputs(GetCommandLineA(), note);
    fclose(note);

    HANDLE capture = CreateFileA("C:\\live.pcapng", GENERIC_READ, FILE_SHARE_READ, NULL, OPEN_EXISTING, 0, NULL);
    if (capture == INVALID_HANDLE_VALUE) {
        fputs("dumpcap: there is no driver to capture with\n", stderr);
        return 1;
    }
    fputs("Capturing on 'the stand-in'\nFile: -\n", stderr);
    fflush(stderr);
    for (;;) {
        char bytes[4096];
        DWORD count;
        if (ReadFile(capture, bytes, sizeof bytes, &count, NULL) && count > 0) {
            WriteFile(GetStdHandle(STD_OUTPUT_HANDLE), bytes, count, &count, NULL);
        } else {
            Sleep(50);
        }
    }
}
