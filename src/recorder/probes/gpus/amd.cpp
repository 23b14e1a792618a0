#include "recorder/probes/gpus/amd.hpp"

#include <algorithm>

namespace sextant::recorder {
namespace {

MaybeCount number_in(const std::string& path) {
    return leading_number(read_text(path));
}

std::string line_in(const std::string& path) {
    const std::string text = read_text(path);
    return text.substr(0, text.find('\n'));
}

MaybeCount compute_id_of(const std::string& device) {
    const std::string nodes = kernel_path("/sys/class/kfd/kfd/topology/nodes/");
    for (const std::string& name : folder_entries(nodes)) {
        const std::string node = nodes + name;
        const MaybeCount minor = labelled_number(read_text(node + "/properties"), "drm_render_minor ");
        if (minor && ::access((device + "drm/renderD" + std::to_string(*minor)).c_str(), F_OK) == 0)
            return number_in(node + "/gpu_id");
    }
    return std::nullopt;
}

std::vector<GpuProcess> processes_on(Count compute_id) {
    const std::string folder = kernel_path("/sys/class/kfd/kfd/proc/");
    std::vector<GpuProcess> processes;
    for (const std::string& pid : folder_entries(folder)) {
        // A process has a file for every device, used or not.
        const Count bytes = number_in(folder + pid + "/vram_" + std::to_string(compute_id)).value_or(0);
        if (bytes > 0)
            processes.push_back({static_cast<pid_t>(leading_number(pid).value_or(0)), bytes / 1024});
    }
    return processes;
}

}  // namespace

AmdGpus::AmdGpus() {
    const std::string cards = kernel_path("/sys/class/drm/");
    for (const std::string& name : folder_entries(cards)) {
        Card card{.folder = cards + name + "/device/", .identity = {.vendor = Vendor::amd}};
        // Names such as card0-DP-1 are its connectors.
        if (!name.starts_with("card") || name.find('-') != std::string::npos) continue;
        card.identity.mem_total_kib = divided(number_in(card.folder + "mem_info_vram_total"), 1024);
        if (!card.identity.mem_total_kib && !number_in(card.folder + "gpu_busy_percent")) continue;
        card.address = base_name(read_link(cards + name + "/device"));
        if (card.address.empty()) card.address = name;
        const std::string unique = line_in(card.folder + "unique_id");
        set_text(card.identity.uuid, unique.empty() ? "amd-" + card.address : "GPU-" + unique);
        set_text(card.identity.text, line_in(card.folder + "product_name"));
        for (const std::string& sensors : folder_entries(card.folder + "hwmon"))
            card.sensors = card.folder + "hwmon/" + sensors;
        card.compute_id = compute_id_of(card.folder);
        cards_.push_back(std::move(card));
    }
    std::ranges::sort(cards_, {}, &Card::address);
}

std::vector<GpuDevice> AmdGpus::read() const {
    std::vector<GpuDevice> devices;
    for (const Card& card : cards_) {
        GpuDevice device{card.identity};
        GpuReading& reading = device.reading;
        reading.position = devices.size();
        if (const MaybeCount percent = number_in(card.folder + "gpu_busy_percent");
            percent && *percent <= 100)
            reading.busy_permille = *percent * 10;
        reading.mem_kib = divided(number_in(card.folder + "mem_info_vram_used"), 1024);
        for (const char* file : {"/power1_average", "/power1_input"}) {
            if (!reading.power_mw && !card.sensors.empty())
                reading.power_mw = divided(number_in(card.sensors + file), 1000);
        }
        if (const MaybeCount id = card.compute_id) device.processes = processes_on(*id);
        devices.push_back(std::move(device));
    }
    return devices;
}

}  // namespace sextant::recorder
