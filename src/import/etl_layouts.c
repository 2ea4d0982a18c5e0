#include "import/etl_layouts.h"

#include "profile/builder.h"
#include "provider/windows_values.h"

#define TRANSFER                                                                            \
    "DiskNumber:u32 IrpFlags:x32 TransferSize:u32 :u32 ByteOffset:u64 FileKey:ptr Irp:ptr " \
    "HighResResponseTime:u64 |3 IssuingThreadId:u32"
#define TRANSFER_START "Irp:ptr |3 IssuingThreadId:u32"
#define PROCESS_IDS ":ptr ProcessId:u32 ParentId:u32 SessionId:u32 ExitStatus:i32 "
#define PROCESS_NAMES "UserSID:user ImageFileName:narrow CommandLine:wide"
#define PROCESS(opcode, name)                                                    \
    {ETL_HOOK(0x03, opcode), 2, 2, name, PROCESS_IDS PROCESS_NAMES},             \
        {ETL_HOOK(0x03, opcode), 3, 3, name, PROCESS_IDS ":ptr " PROCESS_NAMES}, \
    {                                                                            \
        ETL_HOOK(0x03, opcode), 4, 5, name,                                      \
            PROCESS_IDS ":ptr Flags:x32 " PROCESS_NAMES " PackageFullName:wide"  \
    }
#define PROCESS_COUNTERS                                                                                    \
    "ProcessId:u32 PageFaultCount:u32 HandleCount:u32 :u32 PeakVirtualSize:size PeakWorkingSetSize:size "   \
    "PeakPagefileUsage:size QuotaPeakPagedPoolUsage:size QuotaPeakNonPagedPoolUsage:size VirtualSize:size " \
    "WorkingSetSize:size PagefileUsage:size QuotaPagedPoolUsage:size QuotaNonPagedPoolUsage:size "          \
    "PrivatePageCount:size"
#define THREAD \
    "ProcessId:u32 ThreadId:u32 :ptr :ptr UserStackBase:ptr UserStackLimit:ptr :ptr Win32StartAddr:ptr"
#define IMAGE                                                                                   \
    "ImageBase:ptr ImageSize:size ProcessId:u32 ImageChecksum:x32 TimeDateStamp:x32 :u32 :ptr " \
    ":u64 :u64 FileName:wide"
#define FAULT "VirtualAddress:ptr ProgramCounter:ptr"
#define REGION "BaseAddress:ptr RegionSize:size ProcessId:u32 Flags:x32"
#define FILE_OPERATION(opcode, name, after)                                                                \
    {ETL_HOOK(0x04, opcode), 2, 2, name, "Irp:ptr IssuingThreadId:size FileObject:ptr FileKey:ptr" after}, \
    {                                                                                                      \
        ETL_HOOK(0x04, opcode), 3, 3, name, "Irp:ptr FileObject:ptr FileKey:ptr" after                     \
    }
#define FILE_TRANSFER(opcode, name)                                                                    \
    {ETL_HOOK(0x04, opcode), 2, 2, name,                                                               \
     "Offset:u64 Irp:ptr IssuingThreadId:size FileObject:ptr FileKey:ptr IoSize:u32 IoFlags:x32"},     \
    {                                                                                                  \
        ETL_HOOK(0x04, opcode), 3, 3, name,                                                            \
            "Offset:u64 Irp:ptr FileObject:ptr FileKey:ptr IssuingThreadId:u32 IoSize:u32 IoFlags:x32" \
    }
#define FILE_OPENING "CreateOptions:x32 FileAttributes:x32 ShareAccess:x32 OpenPath:wide"
#define PACKET(address) "ProcessId:u32 size:u32 daddr:" address " saddr:" address " dport:port sport:port"
#define NETWORK(group, opcode, name)                                      \
    {ETL_HOOK(group, opcode), 2, 2, name, PACKET("ipv4")},                \
    {                                                                     \
        ETL_HOOK(group, (opcode) + 16), 2, 2, name "IPV6", PACKET("ipv6") \
    }
#define REGISTRY(opcode, name)                                     \
    {                                                              \
        ETL_HOOK(0x09, opcode), 2, 2, "Registry/" name,            \
            ":u64 Status:x32 Index:u32 KeyHandle:ptr KeyName:wide" \
    }
#define ROUTINE "InitialTime:u64 Routine:ptr"

static const struct event_layout kernel_layouts[] = {
    {ETL_HOOK(0x01, 10), 2, 3, "DiskIO/Read", TRANSFER},
    {ETL_HOOK(0x01, 11), 2, 3, "DiskIO/Write", TRANSFER},
    {ETL_HOOK(0x01, 12), 2, 3, "DiskIO/ReadInit", TRANSFER_START},
    {ETL_HOOK(0x01, 13), 2, 3, "DiskIO/WriteInit", TRANSFER_START},
    {ETL_HOOK(0x01, 14), 2, 3, "DiskIO/FlushBuffers",
     "DiskNumber:u32 IrpFlags:x32 HighResResponseTime:u64 " TRANSFER_START},
    {ETL_HOOK(0x01, 15), 2, 3, "DiskIO/FlushInit", TRANSFER_START},
    {ETL_HOOK(0x02, 10), 2, 2, "Memory/TransitionFault", FAULT},
    {ETL_HOOK(0x02, 11), 2, 2, "Memory/DemandZeroFault", FAULT},
    {ETL_HOOK(0x02, 12), 2, 2, "Memory/CopyOnWrite", FAULT},
    {ETL_HOOK(0x02, 13), 2, 2, "Memory/GuardPageFault", FAULT},
    {ETL_HOOK(0x02, 14), 2, 2, "Memory/HardPageFault", FAULT},
    {ETL_HOOK(0x02, 15), 2, 2, "Memory/AccessViolation", FAULT},
    {ETL_HOOK(0x02, 32), 2, 2, "Memory/HardFault",
     "InitialTime:u64 ReadOffset:u64 VirtualAddress:ptr FileKey:ptr IssuingThreadId:u32 ByteCount:u32"},
    {ETL_HOOK(0x02, 98), 2, 2, "Memory/VirtualAlloc", REGION},
    {ETL_HOOK(0x02, 99), 2, 2, "Memory/VirtualFree", REGION},
    PROCESS(1, "Process/Start"),
    PROCESS(2, "Process/Stop"),
    PROCESS(3, "Process/DCStart"),
    PROCESS(4, "Process/DCStop"),
    PROCESS(39, "Process/Defunct"),
    {ETL_HOOK(0x03, 10), 2, 3, "Image/Load", IMAGE},
    {ETL_HOOK(0x03, 11), 2, 2, "Process/Terminate", "ProcessId:u32"},
    {ETL_HOOK(0x03, 32), 2, 2, "Process/PerfCtr", PROCESS_COUNTERS},
    {ETL_HOOK(0x03, 33), 2, 2, "Process/PerfCtrRundown", PROCESS_COUNTERS},
    {ETL_HOOK(0x04, 64), 2, 2, "FileIO/Create", "Irp:ptr IssuingThreadId:size FileObject:ptr " FILE_OPENING},
    {ETL_HOOK(0x04, 64), 3, 3, "FileIO/Create", "Irp:ptr FileObject:ptr IssuingThreadId:u32 " FILE_OPENING},
    FILE_OPERATION(65, "FileIO/Cleanup", ""),
    FILE_OPERATION(66, "FileIO/Close", ""),
    FILE_TRANSFER(67, "FileIO/Read"),
    FILE_TRANSFER(68, "FileIO/Write"),
    FILE_OPERATION(69, "FileIO/SetInfo", " ExtraInfo:ptr"),
    FILE_OPERATION(70, "FileIO/Delete", " ExtraInfo:ptr"),
    FILE_OPERATION(71, "FileIO/Rename", " ExtraInfo:ptr"),
    FILE_OPERATION(72, "FileIO/DirEnum", ""),
    FILE_OPERATION(73, "FileIO/Flush", ""),
    FILE_OPERATION(74, "FileIO/QueryInfo", " ExtraInfo:ptr"),
    FILE_OPERATION(75, "FileIO/FSControl", " ExtraInfo:ptr"),
    {ETL_HOOK(0x04, 76), 2, 3, "FileIO/OperationEnd", "Irp:ptr ExtraInfo:ptr NtStatus:x32"},
    FILE_OPERATION(77, "FileIO/DirNotify", ""),
    {ETL_HOOK(0x05, 1), 2, 3, "Thread/Start", THREAD},
    {ETL_HOOK(0x05, 2), 2, 3, "Thread/Stop", THREAD},
    NETWORK(0x06, 10, "TcpIp/Send"),
    NETWORK(0x06, 11, "TcpIp/Recv"),
    NETWORK(0x06, 12, "TcpIp/Connect"),
    NETWORK(0x06, 13, "TcpIp/Disconnect"),
    NETWORK(0x06, 14, "TcpIp/Retransmit"),
    NETWORK(0x06, 15, "TcpIp/Accept"),
    NETWORK(0x06, 16, "TcpIp/Reconnect"),
    NETWORK(0x06, 18, "TcpIp/TCPCopy"),
    NETWORK(0x08, 10, "UdpIp/Send"),
    NETWORK(0x08, 11, "UdpIp/Recv"),
    REGISTRY(10, "Create"),
    REGISTRY(11, "Open"),
    REGISTRY(12, "Delete"),
    REGISTRY(13, "Query"),
    REGISTRY(14, "SetValue"),
    REGISTRY(15, "DeleteValue"),
    REGISTRY(16, "QueryValue"),
    REGISTRY(17, "EnumerateKey"),
    REGISTRY(18, "EnumerateValueKey"),
    REGISTRY(27, "Close"),
    {ETL_HOOK(0x0f, 50), 2, 2, "PerfInfo/ISR", ROUTINE " ReturnValue:u8 Vector:u16"},
    {ETL_HOOK(0x0f, 51), 2, 2, "PerfInfo/SysClEnter", "SysCallAddress:ptr"},
    {ETL_HOOK(0x0f, 52), 2, 2, "PerfInfo/SysClExit", "SysCallNtStatus:x32"},
    {ETL_HOOK(0x0f, 66), 2, 2, "PerfInfo/ThreadedDPC", ROUTINE},
    {ETL_HOOK(0x0f, 67), 2, 2, "PerfInfo/ISR", ROUTINE " ReturnValue:u8 Vector:u16"},
    {ETL_HOOK(0x0f, 68), 2, 2, "PerfInfo/DPC", ROUTINE},
    {ETL_HOOK(0x0f, 69), 2, 2, "PerfInfo/TimerDPC", ROUTINE},
    {ETL_HOOK(0x14, 2), 2, 3, "Image/Unload", IMAGE},
    {ETL_HOOK(0x14, 10), 2, 3, "Image/Load", IMAGE},
    {0},
};

static const struct event_layout window_layouts[] = {
    {2, 0, 0, "FocusChange", "OldThreadId:u32 NewThreadId:u32"},
    {26, 0, 0, "FocusedProcessChange", "SessionId:u32 OldProcessId:u32 NewProcessId:u32"},
    {0},
};

bool etl_known_schema(struct profile *profile, const struct etl_record *record, struct event_schema *out)
{
    static const uint8_t windows[] = GUID_BYTES(0x8c416c79, 0xd49b, 0x4f01, 0xa467e56d3aa8234cULL);
    bool is_kernels = record->header == ETL_KERNEL;
    if (!is_kernels && !(record->header == ETL_MODERN && guid_equals(record->provider, windows)))
        return false;
    if (!schema_from_layouts(profile, is_kernels ? kernel_layouts : window_layouts, record->id,
                             record->version, out))
        return false;
    out->provider = profile_add_text(profile, is_kernels ? ETL_KERNEL_PROVIDER : ETL_WINDOW_PROVIDER);
    return true;
}
