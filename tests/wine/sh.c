// Git starts filters and a local remote's programs as `sh -c COMMAND`. This runs such a command, and no script.
#include <stdio.h>
#include <wchar.h>
#include <windows.h>

int wmain(int count, wchar_t **arguments) {
    if (count < 3 || wcscmp(arguments[1], L"-c") != 0) {
        fputs("This sh runs no scripts.\n", stderr);
        return 127;
    }
    wchar_t *command = arguments[2];
    // Only git.exe is built, so git-upload-pack must become git upload-pack.
    if (wcsncmp(command, L"git-", 4) == 0) {
        command[3] = L' ';
    }
    for (wchar_t *quote = wcschr(command, L'\''); quote; quote = wcschr(quote, L'\'')) {
        *quote = L'"';
    }
    STARTUPINFOW streams;
    GetStartupInfoW(&streams);
    PROCESS_INFORMATION child;
    if (!CreateProcessW(NULL, command, NULL, NULL, TRUE, 0, NULL, NULL, &streams, &child)) {
        return 127;
    }
    DWORD code = 1;
    WaitForSingleObject(child.hProcess, INFINITE);
    GetExitCodeProcess(child.hProcess, &code);
    return (int)code;
}
