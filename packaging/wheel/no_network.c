// Takes the place of libcurl and OpenSSL for the wheel's libhdf5, which wants them only for its S3 driver.
// Sextant never chooses that driver. If HDF5_DRIVER does, these fail, and libhdf5 reports that.

#include <stddef.h>

enum { curl_failed_init = 2 };

int curl_global_init(void) {
    return curl_failed_init;
}
int curl_easy_setopt(void) {
    return curl_failed_init;
}
int curl_easy_perform(void) {
    return curl_failed_init;
}
void* curl_easy_init(void) {
    return NULL;
}
void* curl_slist_append(void) {
    return NULL;
}
// NOLINTBEGIN(readability-identifier-naming): OpenSSL's names
void* EVP_sha256(void) {
    return NULL;
}
void* HMAC(void) {
    return NULL;
}
void* SHA256(void) {
    return NULL;
}
// NOLINTEND(readability-identifier-naming)
void curl_easy_cleanup(void) {}
void curl_global_cleanup(void) {}
void curl_slist_free_all(void) {}
