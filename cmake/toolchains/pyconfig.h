/* What Python's limited-API headers need to know about any 64-bit target of ours. */
#ifndef Py_PYCONFIG_H
#define Py_PYCONFIG_H

#include <stdint.h>
#include <sys/types.h>

#define HAVE_ERRNO_H 1
#define HAVE_STDDEF_H 1
#define HAVE_SSIZE_T 1
#define SIZEOF_INT 4
#define SIZEOF_LONG __SIZEOF_LONG__
#define SIZEOF_LONG_LONG 8
#define SIZEOF_SIZE_T 8
#define SIZEOF_VOID_P 8
#define SIZEOF_WCHAR_T __SIZEOF_WCHAR_T__

#ifdef _WIN32
#define MS_WINDOWS 1
#define MS_WIN64 1
#define HAVE_DECLSPEC_DLL 1
#define Py_ENABLE_SHARED 1
#endif

#endif
