/* One run of a loop on the GPU: the decision, the transfers, the launches, and what happens when CUDA fails. */
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <link.h>

inline std::atomic<bool> started{false}, unusable{false};
inline std::atomic<Word> forgone_ns{0}; /* Spent on the CPU only because CUDA had not started. */

/* Without the driver no pointer can be device memory. Asking CUDA would start it, which takes long. */
inline bool driver_loaded()
{
    auto is_driver = [](dl_phdr_info *library, size_t, void *) -> int { return !!strstr(library->dlpi_name, "libcuda.so"); };
    return !unusable && (started || dl_iterate_phdr(is_driver, nullptr));
}

struct KeepErrno {
    int saved = errno;
    ~KeepErrno() { errno = saved; }
};

inline void require(const Stream &stream, const char *where)
{
    if (stream.ok()) return;
    fprintf(stderr, "%s: CUDA failed after the program's data had changed: %s\n", where, cudaGetErrorString(stream.error));
    abort();
}

inline cudaPointerAttributes attributes_of(Stream &stream, Word address)
{
    cudaPointerAttributes found = {};
    if (stream.ok()) stream.check(cudaPointerGetAttributes(&found, (void *)address));
    return stream.ok() ? found : cudaPointerAttributes{};
}

inline bool is_on_device(cudaPointerAttributes found)
{
    return found.type == cudaMemoryTypeDevice || found.type == cudaMemoryTypeManaged;
}

/* A residence is an array of words in the C code, through which the loops of one thread share their copies. */
inline Copies *held_by(Word *residence) { return residence ? (Copies *)residence[HELD] : nullptr; }

inline void release(Word *residence)
{
    KeepErrno keep;
    if (Copies *copies = held_by(residence)) {
        Stream stream;
        copies->flush(stream, {0, ~0UL});
        require(stream, SOURCE);
        copies->clear(stream);
        delete copies;
        residence[HELD] = 0;
        if (!FORCED) residence[SHARING] = ALONE; /* The transfers were not saved, and would not be next time. */
    }
}

/* In front of each of the residence's original loops, also in a build in which its generated code is off. */
inline void settle(Word *residence)
{
    if (!residence[FINISHED]) release(residence);
    residence[FINISHED] = 0;
    if (residence[SHARING] == NEIGHBOURS) residence[STEPS] = 1;
}

/* Moves a scalar between a word and the program's memory, wherever that is now. */
inline Word exchange(Word *residence, Word address, Word size, bool writes, Word bits)
{
    KeepErrno keep;
    Stream stream, query;
    if (Copies *copies = held_by(residence)) copies->flush(stream, {address, address + size}, writes);
    Word to = writes ? address : (Word)&bits, from = writes ? (Word)&bits : address;
    if (driver_loaded() && is_on_device(attributes_of(query, address)))
        stream.copy(to, from, size), stream.wait();
    else
        memcpy((void *)to, (void *)from, size);
    require(stream, SOURCE);
    return bits;
}

class Call {
    struct Array {
        Word low = ~0UL, high = 0;
        bool in_place = false;
    };
    struct Need { Word low, high; Use use; Word unit; bool prepared; };

    KeepErrno keep;
    Word *residence;
    const char *where;
    double &rest_ns;
    std::unique_ptr<Copies> own;
    std::map<int, Array> arrays;
    std::vector<Need> needs;
    std::vector<Word> allocations;
    Ranges incoming, outgoing, compared, touched;
    bool due = false, declined = false, was_ahead = false, has_driver = false;
    bool stored = false, stores_in_place = false, uses_in_place = false;

    Copies &copies() { return own ? *own : *held_by(residence); }
    Word sharing() const { return residence ? residence[SHARING] : ALONE; }

    bool is_watched() const
    {
        for (Word at = 0; at < residence[WATCHED]; at++)
            for (const Need &need : needs)
                if (residence[WATCHES + 2 * at] < need.high && need.low < residence[WATCHES + 2 * at + 1]) return true;
        return false;
    }

    /* Where the future is unknown, waiting until the CPU has spent PATIENCE times the price bounds the loss. */
    bool pays(double cpu_ns, double gpu_ns)
    {
        if (held_by(residence) && sharing() == REPEATED) return true;
        double bytes = touched.bytes(), steps = sharing() == ALONE ? 1 : residence[STEPS];
        double spent = std::max(cpu_ns, REST_NS);
        if (bytes > CACHE_BYTES) cpu_ns = std::max(cpu_ns, bytes / HOST_BYTES_PER_NS);
        double gain = cpu_ns - std::max(gpu_ns, bytes / DEVICE_BYTES_PER_NS);
        double moved = copies().missing(incoming).bytes() + outgoing.bytes() + compared.bytes();
        double price = moved / LINK_BYTES_PER_NS + (moved ? ALLOCATION_NS : 0), startup = has_driver ? 0 : STARTUP_NS;
        if (gain <= 0) return false;
        if (gain * steps > MARGIN * (price + startup)) return true;
        if (sharing() == REPEATED && !residence[STEPS]) return (residence[SPENT] += spent) > PATIENCE * (price + startup);
        return gain * steps > MARGIN * price && (forgone_ns += spent) > PATIENCE * startup;
    }

public:
    Stream stream;

    /* `rest_ns` belongs to this loop and thread. */
    Call(Word *residence, const char *where, double &rest_ns) : residence(residence), where(where), rest_ns(rest_ns) {}

    /* Deciding takes microseconds. So after a no, a loop runs on the CPU for a while before it is looked at again. */
    bool is_due(double cpu_ns)
    {
        if (!held_by(residence) && (unusable || (!FORCED && (rest_ns -= cpu_ns) > 0))) return false;
        if (!held_by(residence)) own.reset(new Copies);
        declined = unusable, has_driver = driver_loaded(), was_ahead = copies().ahead_of_host(), rest_ns = 0;
        return due = true;
    }

    bool running() const { return !declined && stream.ok(); }
    void only_if(bool condition) { declined |= !condition; }

    /* Finds out what kind of memory an array is, from a pointer into it. */
    void locate(int number, const void *sample)
    {
        if (!has_driver || !running()) return;
        cudaPointerAttributes found = attributes_of(stream, (Word)sample);
        int device = found.device;
        if (found.type == cudaMemoryTypeDevice) stream.check(cudaGetDevice(&device));
        only_if(device == found.device);
        arrays[number].in_place = is_on_device(found);
    }

    bool is_on_host(int number) { return !arrays[number].in_place; }

    /* For the decision: the loop may use the bytes from `low` to `high` past `pointer`. */
    void expect(int number, const void *pointer, long low, long high, Use use)
    {
        Ranges range((Word)pointer + low, (Word)pointer + high);
        touched += range;
        if (!is_on_host(number)) return void((uses_in_place = true, stores_in_place |= use != READS));
        if (use != FILLS) incoming += range;
        if (use != READS) outgoing += range;
        if (use == UPDATES) compared += range;
    }

    bool start(double cpu_ns, double gpu_ns)
    {
        only_if(running() && (FORCED || pays(cpu_ns, gpu_ns)));
        if (declined) rest_ns = REST_NS;
        if (running()) stream.open();
        if (running()) started = true;
        return running();
    }

    /* The loop uses elements of `unit` bytes from `low` to `high` past `pointer`, the first and the last among them. */
    void need(int number, const void *pointer, long low, long high, Use use, Word unit)
    {
        Word first = (Word)pointer + low, last = (Word)pointer + high;
        only_if(first % unit == 0 && first < last);
        if (!is_on_host(number)) return;
        Array &array = arrays[number];
        array.low = std::min(array.low, first), array.high = std::max(array.high, last);
        needs.push_back({first, last, use, unit, false});
    }

    /* Copies in what has been asked for. Device addresses change, so they are taken anew for each launch. */
    void upload()
    {
        for (auto &[number, array] : arrays)
            if (running() && array.low < array.high) copies().reserve(stream, array.low, array.high);
        for (Need &need : needs)
            if (running() && !need.prepared) copies().prepare(stream, need.low, need.high, need.use, need.unit), need.prepared = true;
    }

    template <class T> T *on_device(int number, T *pointer) { return (T *)((Word)pointer + copies().shift(arrays[number].low)); }

    void *scratch(Word bytes) { return (void *)allocations.emplace_back(running() ? stream.allocate(bytes) : 0); }

    void copy(void *to, const void *from, Word bytes) { if (running()) stream.copy((Word)to, (Word)from, bytes), stream.wait(); }

    /* For a kernel that changes only scratch memory. */
    template <class Kernel, class... Arguments> void launch(Kernel kernel, dim3 blocks, dim3 threads, Arguments... arguments)
    {
        cudaLaunchConfig_t configuration = {};
        configuration.gridDim = blocks, configuration.blockDim = threads, configuration.stream = cudaStreamPerThread;
        if (running() && blocks.x && blocks.y && blocks.z) stream.check(cudaLaunchKernelEx(&configuration, kernel, arguments...));
    }

    template <class... Arguments> void launch_storing(Arguments... arguments)
    {
        launch(arguments...);
        stored |= running();
    }

    /* Whether the loop has run. If not, the program's data is as it was, and all on the host. */
    bool finish()
    {
        if (!due) return false;
        bool holds = running() && sharing() != ALONE && !is_watched();
        if (running() && (!holds || uses_in_place)) stream.wait();
        for (Word allocation : allocations) stream.free(allocation);
        if (!running()) {
            if (stored && (stores_in_place || was_ahead)) require(stream, where);
            if (!stream.ok() && (!started || stream.error != cudaErrorMemoryAllocation)) unusable = true;
            if (!was_ahead) copies().clear(stream);
            if (residence && !stream.ok()) residence[SHARING] = ALONE;
            return release(residence), false;
        }
        for (const Need &need : needs)
            if (need.use == FILLS) copies().record_fill(stream, need.low, need.high);
        if (holds && own) residence[HELD] = (Word)own.release();
        if (!holds) {
            copies().flush(stream, {0, ~0UL});
            require(stream, where);
            copies().clear(stream);
            release(residence);
            if (residence) residence[SHARING] = ALONE;
        }
        return true;
    }
};
