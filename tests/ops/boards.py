"""Folders laid out like the sysfs of each board."""

PI5 = {
    "class/thermal/thermal_zone0/type": "cpu-thermal",
    "class/thermal/thermal_zone0/temp": "51250",
    "class/thermal/cooling_device0/type": "pwm-fan",
    "class/thermal/cooling_device0/cur_state": "2",
    "class/hwmon/hwmon2/name": "rpi_volt",
    "class/hwmon/hwmon2/in0_lcrit_alarm": "0",
    "devices/platform/soc@107c000000/soc@107c000000:firmware/get_throttled": "50000",
    "devices/system/cpu/cpufreq/policy0/scaling_cur_freq": "2400000",
}
NANO = {
    "class/thermal/thermal_zone1/type": "CPU-therm",
    "class/thermal/thermal_zone1/temp": "41000",
    "class/thermal/thermal_zone2/type": "GPU-therm",
    "class/thermal/thermal_zone2/temp": "43500",
    "class/thermal/thermal_zone4/type": "PMIC-Die",
    "class/thermal/thermal_zone4/temp": "100000",
    "class/thermal/cooling_device3/type": "cpu-balanced",
    "class/thermal/cooling_device3/cur_state": "1",
    "devices/gpu.0/load": "375",
    "bus/i2c/drivers/ina3221x/6-0040/iio:device0/in_power0_input": "4210",
}


def lay_out(folder, files):
    for name, text in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        staged = path.with_name("staged")
        staged.write_text(f"{text}\n")
        staged.replace(path)
    return folder
